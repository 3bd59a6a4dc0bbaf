// The target for transactions: any that parses goes on to be staged, rebased and built.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tests/fuzz/random_input.h"

namespace tiltyard::testing {

/// Half are random throughout, and half fit the table that `reencode_transaction` commits to.
std::string generate_transaction(RandomInput& random);

/// Ends the process if the transaction commits, but leaves a manifest that is unsound.
absl::StatusOr<std::string> reencode_transaction(std::string_view bytes);

}  // namespace tiltyard::testing
