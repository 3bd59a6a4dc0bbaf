// One version of a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tiltyard/table.pb.h"
#include "tiltyard/version.h"

namespace tiltyard {

namespace core {
class Deletions;
struct TableState;
}  // namespace core

/// Stands for a count of rows that a manifest does not give. Early Lance releases left their counts
/// out or got them wrong, and only a scan can tell how many rows such a table has.
inline constexpr std::uint64_t kUnknownRowCount = ~std::uint64_t{0};

/// Immutable, cheap to copy and to hold, and safe on any thread.
class Snapshot {
 public:
  /// For the library's own use.
  explicit Snapshot(std::shared_ptr<const core::TableState> state) : state_(std::move(state)) {}

  /// Number 0 if the table does not exist.
  Version version() const;
  /// The manifest without its fragments: schema, config, counters and flags.
  const pb::Manifest& header() const;
  pb::Schema schema() const;
  bool stable_row_ids() const;

  /// Deleted rows are not counted. It may be `kUnknownRowCount`.
  std::uint64_t row_count() const;
  std::size_t fragment_count() const;
  /// In order of id.
  std::vector<pb::DataFragment> fragments() const;
  std::optional<pb::DataFragment> fragment(std::uint32_t id) const;
  const std::vector<pb::IndexMetadata>& indices() const;

 private:
  friend class StagingArea;
  friend class Table;

  std::shared_ptr<const core::TableState> state_;
  /// For a staging area's view, the deletion files that are only in memory.
  std::shared_ptr<const core::Deletions> unstored_deletions_;
};

}  // namespace tiltyard
