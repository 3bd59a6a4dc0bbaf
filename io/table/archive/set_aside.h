// Tells damage that a repair has dealt with from damage that is news.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "core/base/status.h"
#include "core/log/damage.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Whether a repair has set the file at `path` aside. `files` must outlive the task.
inline Task<absl::StatusOr<bool>> is_set_aside(const Files& files, std::string path) {
  const Listing listing{
      .folder = core::kDamagedFolder, .after = core::set_aside_prefix(path), .limit = 1};
  CO_ASSIGN_OR_RETURN(const auto entries, co_await files.list(listing));
  co_return !entries.empty() && entries.front().name.starts_with(listing.after);
}

}  // namespace tiltyard::io
