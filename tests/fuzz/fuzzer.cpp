// libFuzzer's entry points. An input's first byte chooses the target, and the rest is given to it.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <string_view>

#include "tests/fuzz/targets.h"

namespace {

constexpr std::uint64_t kSeedsOfEachTarget = 100;

void write_seeds(std::string_view folder) {
  for (char position = 0; const auto& target : tiltyard::testing::parser_targets()) {
    for (std::uint64_t seed = 0; seed < kSeedsOfEachTarget; ++seed) {
      tiltyard::testing::RandomInput random(seed);
      std::ofstream file;
      file.exceptions(std::ios::failbit | std::ios::badbit);
      file.open(std::string(folder) + '/' + std::string(target.name) + std::to_string(seed));
      file << position << target.generate(random);
    }
    ++position;
  }
}

}  // namespace

/// libFuzzer leaves flags with two dashes to the program.
// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--write-seeds=";
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (argument.starts_with(kFlag)) write_seeds(argument.substr(kFlag.size()));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto targets = tiltyard::testing::parser_targets();
  if (size == 0 || data[0] >= targets.size()) return -1;
  if (!holds_on(targets[data[0]], {reinterpret_cast<const char*>(data + 1), size - 1})) {
    std::cerr << targets[data[0]].name << " does not read back what it wrote\n";
    std::abort();
  }
  return 0;
}
