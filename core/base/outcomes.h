// Outcomes other than a commit.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// By the status's code:
/// - InvalidArgument, Unimplemented, NotFound and OutOfRange are `invalid`;
/// - Aborted is a retryable conflict, and FailedPrecondition a final one;
/// - any other is `failed`, and so is a replaced table, which is not retryable.
Outcome refusal(const absl::Status& status);

/// `failed`, and worth submitting again.
Outcome failure(std::string message);
/// The same for a failed call to the store, except that a replaced table is not worth it.
Outcome store_failure(const absl::Status& cause);
/// `unknown`, and worth submitting again.
Outcome doubt(std::string message);

/// The conflict of a transaction whose read version, or a later one, is gone.
absl::Status too_old(std::uint64_t read_version);

}  // namespace tiltyard::core
