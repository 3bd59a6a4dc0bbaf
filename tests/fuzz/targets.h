// One target for each parser that tiltyard has of its own. The fuzzer and the tests share them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tests/fuzz/random_input.h"

namespace tiltyard::testing {

struct ParserTarget {
  std::string_view name;
  /// Encodes a random value.
  std::string (*generate)(RandomInput& random);
  /// Parses any bytes, puts the value to use, and encodes it again. What was encoded by this or by
  /// `generate` must come back unchanged.
  absl::StatusOr<std::string> (*reencode)(std::string_view bytes);
};

/// The first byte of a fuzzer's input is a position in this list, so new targets go last.
std::span<const ParserTarget> parser_targets();

/// False if the target accepts `bytes`, but does not read back its own encoding of them.
bool holds_on(const ParserTarget& target, std::string_view bytes);

}  // namespace tiltyard::testing
