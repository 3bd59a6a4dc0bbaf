// Reports a failure before submission in the same form as a failure to commit.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "tiltyard/outcome.h"

namespace tiltyard::tools {

/// The outcome of a transaction that `error` kept from being submitted: `invalid` if the error
/// blames the input, and otherwise `failed`.
Outcome unsubmitted(const absl::Status& error, std::string uuid = {});

}  // namespace tiltyard::tools
