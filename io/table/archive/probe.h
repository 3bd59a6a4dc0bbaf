// The first step of looking up uuids: which segments may hold them.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/segment_index.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/catalog.h"

namespace tiltyard::io {

/// By the place of a live segment, the positions of the keys that it may hold. Segments that hold
/// none are left out.
using ProbeHits = std::map<std::size_t, std::vector<std::size_t>>;

/// With `keep_filters`, the newest segments answer from filters that stay in memory. Others answer
/// through a combined index, at one read for each key, or else by a read of their own filters.
/// NotFound means that the catalog is out of date. Arguments must outlive the task.
Task<absl::StatusOr<ProbeHits>> probe_segments(const Files& files, Catalog& catalog,
                                               std::span<const core::UuidKey> keys,
                                               bool keep_filters);

}  // namespace tiltyard::io
