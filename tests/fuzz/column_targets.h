// The fuzzer's targets for rows: Arrow IPC, and the pages of data files.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tests/fuzz/random_input.h"

namespace tiltyard::testing {

/// Each gives a file of `samples/`, which Arrow or Lance wrote.
std::string sample_ipc(RandomInput& random);
std::string sample_data_file(RandomInput& random);

/// Rows that either can read must come back the same from our own files of each format. They then
/// give their input, since we write neither Arrow nor Lance's own choice of encodings.
absl::StatusOr<std::string> check_ipc(std::string_view bytes);
absl::StatusOr<std::string> check_data_file(std::string_view bytes);

}  // namespace tiltyard::testing
