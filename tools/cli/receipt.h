// How `commit` and `append` report an outcome.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "tiltyard/outcome.h"

namespace tiltyard::tools {

/// The outcome of a transaction that `error` kept from being submitted.
Outcome unsubmitted(const absl::Status& error, std::string uuid = {});

/// One line. People also see `subject`, which says what was submitted.
void print_receipt(const Outcome& outcome, std::string_view subject, bool json);

}  // namespace tiltyard::tools
