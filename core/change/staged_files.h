// The files that must exist, and be durable, before a change is committed.
#pragma once

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/change/named_files.h"

namespace tiltyard::core {

/// Staged deletion files are not among them, because the builder writes its own in their place.
/// The result points into `change`, which must outlive it.
absl::StatusOr<NamedFiles> staged_files(const Change& change);

}  // namespace tiltyard::core
