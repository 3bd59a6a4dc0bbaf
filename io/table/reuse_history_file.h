// Reads a fragment reuse history that is too large for its index entry, and so has a file.
#pragma once

#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

inline Task<absl::StatusOr<std::string>> read_reuse_history(const Files& files, std::string path) {
  CO_ASSIGN_OR_RETURN(Contents file, co_await files.read(std::move(path),
                                                         Range::whole(core::kMaxTransactionBytes)));
  co_return std::move(file.bytes);
}

}  // namespace tiltyard::io
