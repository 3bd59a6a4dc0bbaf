// What each Lance operation does to a manifest. No rebasing happens here: an operation is applied
// as it stands, to the draft as it stands.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "core/manifest/draft.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// What applying an operation needs beyond the operation.
struct ApplyContext {
  /// The version that the transaction read. Null when it creates the table, or is not at hand.
  const TableState* read_state = nullptr;
  /// Update: the rows that it moves away. Its new fragments may carry only the row ids of these. If
  /// null, they may carry the id of any row in the fragments that it touches.
  const RowsByFragment* moved_rows = nullptr;
  /// Restore: the version to go back to.
  const TableState* restored = nullptr;
  /// Rewrite: the reuse entry that came beside it.
  const pb::IndexMetadata* reuse_entry = nullptr;
  /// Rewrite: if every group provably kept its order, the rows that survive in each old fragment.
  const RowsByFragment* ordered_survivors = nullptr;
  /// The contents of a file that `external_files` named. Nothing if it is not at hand.
  std::function<std::optional<std::string_view>(const std::string& path)> external_file;
  /// Overwrite: the options for a new table, from the submitter's `Intent`.
  bool stable_row_ids = false;
  std::string file_version;
};

/// The files that applying `transaction` to `head` may ask `context.external_file` for.
std::vector<std::string> external_files(const TableState& head, const pb::Transaction& transaction,
                                        const ApplyContext& context);

/// Applies the operation, and leaves it as applied: its new fragments have their ids, row ids and
/// stamps. Several operations may be applied to one draft. After an error the draft is unusable.
absl::Status apply(Draft& draft, pb::Transaction& transaction, const ApplyContext& context);

/// The rest of `apply`, for a draft that has been through `prepare_index_list`. `original` is its
/// index list from before that, which matters only if it has a MemWAL entry.
absl::Status apply_prepared(Draft& draft, pb::Transaction& transaction, const ApplyContext& context,
                            const IndexList& original);

/// When and by which transaction a version was made, as its manifest records that.
struct Provenance {
  std::chrono::nanoseconds timestamp{0};
  std::string transaction_file;
  std::string tag;
};

/// The finished version: numbered, with its feature flags worked out, and checked.
absl::StatusOr<TableState> finish(const Draft& draft, const Provenance& provenance);

}  // namespace tiltyard::core
