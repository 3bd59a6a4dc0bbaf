// How `commit`, `append` and `write` report an outcome.
#pragma once

#include <cstdint>
#include <string_view>

#include "tiltyard/outcome.h"

namespace tiltyard::tools {

enum class RowCounts : std::uint8_t { kLeftOut, kShown };

/// Prints the outcome as one line. The text form starts with `subject`, which says what was
/// submitted. The JSON form leaves it out.
void print_receipt(const Outcome& outcome, std::string_view subject, bool json,
                   RowCounts counts = RowCounts::kLeftOut);

}  // namespace tiltyard::tools
