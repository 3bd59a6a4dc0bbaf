// Reads the rows of an Arrow IPC stream or file.
#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "core/columns/batch.h"

namespace tiltyard::core {

/// Safe on any input. What is malformed is InvalidArgument.
absl::StatusOr<Batch> batch_from_ipc(std::string_view bytes);

}  // namespace tiltyard::core
