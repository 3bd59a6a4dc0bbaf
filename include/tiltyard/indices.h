// The rules that keep index coverage right, for those who run a commit loop of their own.
//
// They need no coordinator, and read and write nothing. The names are Lance's, and the logic is
// what a coordinator runs for each commit. docs/indices.md explains it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/operation_parts.h"
#include "tiltyard/transaction.pb.h"
#include "tiltyard/version.h"

namespace tiltyard::core {
class Ledger;
}

namespace tiltyard::indices {

/// Each entry is a segment, and those of one name make an index. Two names are Lance's own:
/// `__lance_frag_reuse`, the reuse entry, and `__lance_mem_wal`.
using IndexList = std::vector<pb::IndexMetadata>;
using FieldIds = std::vector<std::int32_t>;
using FragmentIds = std::vector<std::uint32_t>;
/// One sentence for each loss of coverage.
using Warnings = std::vector<std::string>;
/// The contents of files, by their path under the table.
using Files = std::map<std::string, std::string>;

/// What one manifest file holds. A default-constructed one is a table that does not exist.
struct TableVersion {
  pb::Manifest manifest;
  IndexList indices;
};

// What an operation rewrites in place.

/// Fields of one fragment whose values may have changed, although its rows kept their addresses.
struct RewrittenFields {
  std::uint32_t fragment = 0;
  FieldIds fields;

  friend bool operator==(const RewrittenFields&, const RewrittenFields&) = default;
};

using RewriteList = std::vector<RewrittenFields>;

/// For each fragment in both lists, the fields that it stores on both sides in different files.
RewriteList merge_rewritten_fields(const std::vector<Fragment>& before,
                                   const std::vector<Fragment>& after);

/// The fields that an Update, a Merge or a DataReplacement declares that it rewrites. It is empty
/// for other operations. The builders below also compare the files, and so withdraw what a writer
/// failed to declare.
RewriteList rewritten_physical_columns(const pb::Transaction& transaction, const pb::Schema& schema,
                                       const std::vector<Fragment>& before);

// Withdrawing coverage. After an error the segments are as they were.

/// The file that holds a reuse entry's history. Nothing if it is inline.
std::optional<std::string> external_history_path(const pb::Manifest& manifest,
                                                 const pb::IndexMetadata& reuse_entry);

/// Where the rows of retired fragments went. Only a table with a tagged reuse entry has a lineage.
class Lineage {
 public:
  /// The lineage of a table that has none.
  Lineage() = default;
  /// A lineage that exists, but whose history is not available.
  static Lineage unwalkable();
  /// Fails if a tagged history is corrupt, or is external and not in `files`.
  static absl::StatusOr<Lineage> of(const TableVersion& version, const Files& files = {});

  bool exists() const { return exists_; }
  /// Whether the history is available and wholly understood. If it is not, `destinations_of` and
  /// `mentions` return nothing.
  bool walkable() const;
  /// Every fragment reached from this one through any number of rewrites, retired or not.
  std::optional<FragmentIds> destinations_of(std::uint32_t fragment) const;
  /// Whether the fragment is the source or the destination of any rewrite.
  std::optional<bool> mentions(std::uint32_t fragment) const;

 private:
  friend struct LineageAccess;

  bool exists_ = false;
  std::shared_ptr<const core::Ledger> ledger_;
};

/// Takes `fragments` out of the bitmap of each segment that has one of `fields`, by exact id.
absl::StatusOr<Warnings> prune_updated_fields_from_indices(IndexList& segments,
                                                           const FragmentIds& fragments,
                                                           const FieldIds& fields);

/// Removes from the segments' bitmaps each rewritten fragment, and the retired fragments whose rows
/// went into it. If the lineage is not walkable, it removes all retired fragments. A segment that
/// is left empty stays only to define its index.
absl::StatusOr<Warnings> withdraw_rewritten_coverage(IndexList& segments, const Lineage& lineage,
                                                     const FragmentIds& live,
                                                     const RewriteList& rewrites);

/// Withdraws the coverage that `rewrites` make stale, both when a commit is prepared and when a new
/// index is rebased. Without a lineage it uses `prune_updated_fields_from_indices`. With one, it
/// adds each field's descendants and uses `withdraw_rewritten_coverage`. Under a legacy reuse entry
/// the bitmaps must name live fragments, which `prepare_indices` ensures.
absl::StatusOr<Warnings> withdraw_in_place_rewrites(IndexList& segments,
                                                    const RewriteList& rewrites,
                                                    const pb::Schema& schema,
                                                    const FragmentIds& live,
                                                    const Lineage& lineage);

// How far each index has caught up with the MemWAL. If the MemWAL entry changes, it takes
// `new_version` and a uuid derived from `seed`, a random text.

struct SegmentCoverage {
  /// The 16 bytes of the segment's uuid.
  std::string uuid;
  /// Unset means that the coverage is unknown, not that it is empty.
  std::optional<FragmentIds> fragments;

  friend bool operator==(const SegmentCoverage&, const SegmentCoverage&) = default;
};

/// By name, an index's segments in order of uuid.
using LogicalIndices = std::map<std::string, std::vector<SegmentCoverage>>;

/// Leaves out Lance's own two entries.
absl::StatusOr<LogicalIndices> logical_index_segments(const IndexList& indices);

/// Recomputes the catch-up records. An index that is unchanged from `before` keeps its record. An
/// index that covers all of `read`, which may be null, is recorded as having caught up with that
/// version's MemWAL generations.
absl::Status apply_mem_wal_index_coverage(IndexList& indices, const LogicalIndices& before,
                                          const TableVersion* read, std::uint64_t new_version,
                                          const std::string& seed);

/// Deletes the records of indices whose bitmaps were repaired after the build. It never adds any.
absl::Status withdraw_coverage_invalidated_after_build(IndexList& indices,
                                                       const std::vector<std::string>& names,
                                                       std::uint64_t new_version,
                                                       const std::string& seed);

// Building the next version. Nothing here rebases: a transaction must already fit `head`, with its
// deletion files written.

struct BuildOptions {
  std::chrono::system_clock::time_point timestamp;
  /// The name of the transaction's file in `_transactions/`.
  std::string transaction_file;
  /// The contents of the files that `external_history_path` names for the head, for the read
  /// version and for a new reuse entry.
  Files files;
  /// Rewrite: the reuse entry that the job made. Its new records are added to the head's.
  std::optional<pb::IndexMetadata> reuse_entry;
  /// Rewrite: promises that each group kept order, and lists the rows copied from each fragment.
  std::optional<OffsetsByFragment> ordered_survivors;
  /// Creating a table: give it stable row ids.
  bool stable_row_ids = false;
};

/// The head's index list, made ready for one transaction. Prepare again for each new head.
struct PreparedIndices {
  Version head;
  std::string transaction_uuid;
  IndexList original;
  /// The list without the coverage that the transaction makes stale.
  IndexList prepared;
  Warnings warnings;
};

struct BuiltVersion {
  TableVersion version;
  /// The transaction as it was applied, so its new fragments have their ids.
  pb::Transaction transaction;
  /// These must be durable before the manifest is.
  Files new_files;
  Warnings warnings;
};

/// Fails if the transaction could erase a tagged reuse history, or needs one that cannot be read.
absl::StatusOr<PreparedIndices> prepare_indices(const TableVersion& head,
                                                const pb::Transaction& transaction,
                                                const BuildOptions& options = {});

/// Builds the version after `head`. `read` is the version that the transaction first read, or null.
/// Without it, no index can gain a MemWAL catch-up record.
absl::StatusOr<BuiltVersion> build_manifest_prepared(const TableVersion& head,
                                                     const pb::Transaction& transaction,
                                                     const PreparedIndices& prepared,
                                                     const TableVersion* read,
                                                     const BuildOptions& options = {});
/// Calls `prepare_indices` and then `build_manifest_prepared`.
absl::StatusOr<BuiltVersion> build_manifest_with_read_version(const TableVersion& head,
                                                              const pb::Transaction& transaction,
                                                              const TableVersion* read,
                                                              const BuildOptions& options = {});
/// Calls `build_manifest_with_read_version` without a read version.
absl::StatusOr<BuiltVersion> build_manifest(const TableVersion& head,
                                            const pb::Transaction& transaction,
                                            const BuildOptions& options = {});

/// The version after `head` that has the contents and the indices of `target`. Fragment ids and row
/// ids go on from the higher of the two.
absl::StatusOr<TableVersion> restore_old_manifest(const TableVersion& head,
                                                  const TableVersion& target,
                                                  const BuildOptions& options = {});

}  // namespace tiltyard::indices
