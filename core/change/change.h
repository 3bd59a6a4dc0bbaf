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
#include "tiltyard/log.pb.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

struct CheckedRowWrite;

/// The ids that a table's next new fragment and next new row would get.
struct NextIds {
  std::uint64_t fragment = 0;
  std::uint64_t row = 0;
};

/// A staging area gives provisional ids to the fragments and rows that its stages add, and later
/// stages refer to them by those ids. This holds what the builder needs to put the final ids in.
struct ProvisionalIds {
  /// The first provisional ids. Any lower id is a real one, from the pinned version.
  NextIds first;
  /// The rows that the change removes from fragments of earlier stages. `Change::rows` has the
  /// others.
  RowsByFragment rows;
};

/// A transaction in the form that conflict rules compare. The same type describes a change that is
/// being committed, and the committed changes that it is rebased over.
struct Change {
  Kind kind() const { return transaction.operation_case(); }
  /// The existing fragments that the change alters or removes. None for operations on the whole
  /// table.
  Bitmap touched() const;
  /// The fragments that a committed Delete or Update left without a row.
  Bitmap emptied() const;
  /// Whether this is an Update that gives fragments new column files, rather than moving rows.
  bool in_place() const;

  /// The operation and its read version. A Delete, or an Update that moves rows, has no post-images
  /// (its copies of the fragments that it changed) here, because `rows` says all that they did.
  pb::Transaction transaction;
  /// The rows that it deletes or moves away. For another writer's commit this may include rows
  /// that were gone already.
  RowsByFragment rows;
  /// Update: the keys that it inserted, if its writer stated them.
  std::optional<KeySet> keys;
  /// Rewrite: for each group, where the rows went. Null unless that is proved for every group.
  std::shared_ptr<const std::vector<RowMap>> row_maps;
  /// Rewrite: the reuse entry that was submitted with it or, once it is committed, the one that it
  /// published.
  std::optional<pb::IndexMetadata> reuse_entry;
  /// Set for a row write. `transaction` is then the Append, Update or Delete that it counts as.
  std::optional<pb::RowWriteReport> row_report;

  // The remaining fields are set only while the change is being committed. The log does not keep
  // them.

  /// A row write has read nothing, so it has none of the fields from `read_state` to `translated`.
  std::shared_ptr<const CheckedRowWrite> row_write;
  StatePtr read_state;
  /// The fragments that the change touches, as they were in its read version.
  std::map<std::uint32_t, pb::DataFragment> seen;
  /// The data files that the change adds to the table.
  std::vector<pb::DataFile> files;
  /// Rewrite: the live rows of its old fragments, as it scanned them.
  std::shared_ptr<const RowsByFragment> scanned;
  /// Restore: the version to go back to.
  StatePtr restored;
  /// CreateIndex: the changes that it was rebased over, oldest first, apart from Appends and
  /// Deletes. The builder withdraws the coverage that they made stale.
  std::vector<std::shared_ptr<const Change>> missed;
  /// Set if the change is a stage of a staging area. It has then seen the stages before it, which
  /// are earlier steps of the same member.
  std::optional<ProvisionalIds> provisional;
  /// Rebasing has translated `rows` to the addresses that a Rewrite gave them.
  bool translated = false;
  /// These three are copied from the submitter's `Intent`, which describes them.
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
