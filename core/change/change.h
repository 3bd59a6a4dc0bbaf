// A transaction as its difference from the version that it read.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/change/keys.h"
#include "core/change/operation_name.h"
#include "core/change/row_map.h"
#include "core/format/bitmap.h"
#include "core/table/table_state.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The ids that a table's next new fragment and next new row would get.
struct NextIds {
  std::uint64_t fragment = 0;
  std::uint64_t row = 0;
};

/// What a stage of a staging area knows by ids that only that area has given out.
struct Provisional {
  /// Ids from these on are provisional.
  NextIds first;
  /// The rows that it takes from the fragments of earlier stages. `Change::rows` has the others.
  Rows rows;
};

/// Describes both what is being committed and what it missed.
struct Change {
  Kind kind() const { return transaction.operation_case(); }
  /// The existing fragments that it changes or removes. None for operations on the whole table.
  Bitmap touched() const;
  /// The fragments that a committed Delete or Update left without a row.
  Bitmap emptied() const;
  /// An Update that gives fragments new column files, rather than moving rows.
  bool in_place() const;

  /// The operation and its read version. A Delete, or an Update that moves rows, has no
  /// post-images here: `rows` says all that they did.
  pb::Transaction transaction;
  /// The rows that it deletes or moves away. For another writer's commit this may include rows
  /// that were gone already.
  Rows rows;
  /// Update: the keys that it inserted, if it says.
  std::optional<KeySet> keys;
  /// Rewrite: for each group, where the rows went. Null without proof.
  std::shared_ptr<const std::vector<RowMap>> row_maps;
  /// Rewrite: the reuse entry that came beside it; or, once committed, that it published.
  std::optional<pb::IndexMetadata> reuse_entry;

  // The rest is known only until the change is committed.

  StatePtr read_state;
  /// The fragments that it touches, as it saw them.
  std::map<std::uint32_t, pb::DataFragment> seen;
  /// The data files that it brings.
  std::vector<pb::DataFile> files;
  /// Rewrite: the live rows of its old fragments, as it scanned them.
  std::shared_ptr<const Rows> scanned;
  /// Restore: the version to go back to.
  StatePtr restored;
  /// CreateIndex: what it was rebased over, oldest first, apart from Appends and Deletes.
  std::vector<std::shared_ptr<const Change>> missed;
  /// Set for a stage, which has seen the stages before it in its member.
  std::optional<Provisional> provisional;
  /// Its rows have been moved over a Rewrite.
  bool translated = false;
  /// As in `Intent`.
  bool leave_new_rows_null = false;
  bool stable_row_ids = false;
  std::string file_version;
};

using ChangePtr = std::shared_ptr<const Change>;

/// The `updated_fragments` of a Delete or an Update.
const google::protobuf::RepeatedPtrField<pb::DataFragment>& post_images(
    const pb::Transaction& transaction);
void clear_post_images(pb::Transaction& transaction);

}  // namespace tiltyard::core
