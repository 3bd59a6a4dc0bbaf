// How `commit` and `append` report an outcome.
#pragma once

#include <string_view>

#include "tiltyard/outcome.h"

namespace tiltyard::tools {

/// Prints the outcome as one line. The text form starts with `subject`, which says what was
/// submitted. The JSON form leaves it out.
void print_receipt(const Outcome& outcome, std::string_view subject, bool json);

}  // namespace tiltyard::tools
