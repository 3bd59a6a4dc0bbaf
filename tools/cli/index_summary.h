// A table's indices, as `show` lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/snapshot.h"
#include "tools/common/connection.h"

namespace tiltyard::tools {

struct IndexSummary {
  std::string name;
  std::vector<std::string> columns;
  /// The uuids of its segments.
  std::vector<std::string> segments;
  /// The live fragments that readers treat as covered by the index. Unset if the index does not
  /// record its coverage reliably.
  std::optional<std::vector<std::uint32_t>> covered;
  /// The number of live rows in the covered fragments, if that is known.
  std::optional<std::uint64_t> covered_rows;
};

/// Lists the indices in order of name, without Lance's own bookkeeping entries.
absl::StatusOr<std::vector<IndexSummary>> summarize_indices(const TableArguments& table,
                                                            const Snapshot& snapshot);

}  // namespace tiltyard::tools
