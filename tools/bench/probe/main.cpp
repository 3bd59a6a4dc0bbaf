// `tiltyard-probe` runs one probe for scripts/benchmark, and prints its figures as a line of JSON.
#include <chrono>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "core/base/status.h"
#include "io/store/storage.h"
#include "tools/bench/probe/probes.h"

namespace tiltyard::tools {

absl::StatusOr<BenchTable> open_bench_table(Coordinator& coordinator, const std::string& location) {
  ASSIGN_OR_RETURN(Table table, coordinator.open(location));
  ASSIGN_OR_RETURN(RowStore files, RowStore::open(location));
  return BenchTable{location, std::move(table), std::move(files)};
}

namespace {

absl::StatusOr<Figures> run_probe(const std::vector<std::string>& words) {
  absl::Status usage = absl::InvalidArgumentError(
      "expected: open TABLE | codec TABLE | history TABLE VERSIONS | memory TABLE MS | "
      "tables FOLDER COUNT MS | old-read TABLE VERSIONS | open-loop TABLE RATE [STALL_MS]");
  if (words.size() < 2) return usage;
  ASSIGN_OR_RETURN(const std::string place, io::canonical_location(words[1]));
  std::vector<std::uint32_t> numbers(words.size() - 2);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!absl::SimpleAtoi(words[i + 2], &numbers[i]) || numbers[i] == 0) return usage;
  }
  const auto is = [&](const char* name, std::size_t count) {
    return words[0] == name && numbers.size() == count;
  };
  using Ms = std::chrono::milliseconds;
  if (is("open", 0)) return probe_opening(place);
  if (is("codec", 0)) return probe_codec(place);
  if (is("history", 1)) return probe_history(place, numbers[0]);
  if (is("old-read", 1)) return probe_old_read(place, numbers[0]);
  if (is("open-loop", 1)) return probe_open_loop(place, numbers[0], Ms(0));
  if (is("open-loop", 2)) return probe_open_loop(place, numbers[0], Ms(numbers[1]));
  if (is("memory", 1)) return probe_memory(place, Ms(numbers[0]));
  if (is("tables", 2)) return probe_tables(place, numbers[0], Ms(numbers[1]));
  return usage;
}

}  // namespace
}  // namespace tiltyard::tools

int main(int count, char** arguments) {
  const auto figures = tiltyard::tools::run_probe({arguments + 1, arguments + count});
  if (!figures.ok()) {
    absl::FPrintF(stderr, "tiltyard-probe: %s\n", figures.status().message());
    return 1;
  }
  const auto member = [](std::string* out, const auto& figure) {
    absl::StrAppendFormat(out, R"("%s":%.4f)", figure.first, figure.second);
  };
  absl::PrintF("{%s}\n", absl::StrJoin(*figures, ",", member));
}
