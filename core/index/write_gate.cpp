#include "core/index/write_gate.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/format/feature_flags.h"
#include "core/index/create_index.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

bool changes_tagged_entry(const pb::CreateIndex& change, const IndexList& indices) {
  if (has_tagged_entry(indices)) return replaces_reuse_entry(change, indices);
  return std::ranges::any_of(change.new_indices(), is_tagged_entry) ||
         std::ranges::any_of(change.removed_indices(), is_tagged_entry);
}

absl::Status check_untagged_write(const pb::Manifest& head, const pb::Transaction& transaction,
                                  const ReuseUpdate& reuse) {
  const bool brings_legacy_entry =
      (reuse.supplied != nullptr && !is_tagged_entry(*reuse.supplied)) ||
      std::ranges::any_of(transaction.create_index().new_indices(), is_reuse_entry);
  if (brings_legacy_entry && (head.writer_feature_flags() & kTaggedFragmentReuse) != 0) {
    return invalid("a legacy reuse entry cannot be added to a table that has had a tagged one");
  }
  return absl::OkStatus();
}

absl::Status check_unrecorded_rewrite(const IndexList& indices, const pb::Rewrite& rewrite,
                                      const ReuseUpdate& reuse) {
  ASSIGN_OR_RETURN(const bool needs_transitions, rewrite_needs_transitions(indices, rewrite));
  if (!rewrite.groups().empty() && rewrite.rewritten_indices().empty() &&
      find_reuse_entry(indices)->index_version() == 1 &&
      (!needs_transitions || reuse.keeps_order)) {
    return absl::OkStatus();
  }
  return unsupported(
      "a Rewrite of indexed fragments must extend the table's tagged reuse history: give it a "
      "reuse entry, or promise that it kept row order, and give it no rewritten_indices");
}

}  // namespace

absl::Status check_write_gate(const pb::Manifest& head, const IndexList& indices,
                              const pb::Transaction& transaction, const ReuseUpdate& reuse) {
  if (changes_tagged_entry(transaction.create_index(), indices)) {
    return unsupported("a CreateIndex cannot add, replace or remove a tagged reuse entry");
  }
  if (!has_tagged_entry(indices)) return check_untagged_write(head, transaction, reuse);

  if (transaction.has_rewrite() && reuse.supplied == nullptr) {
    return check_unrecorded_rewrite(indices, transaction.rewrite(), reuse);
  }
  if (transaction.has_data_overlay() || transaction.has_clone()) {
    return unsupported("a DataOverlay or a Clone on a table with a tagged reuse history");
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> rewrite_needs_transitions(const IndexList& indices,
                                               const pb::Rewrite& rewrite) {
  const Bitmap retired = retired_by(rewrite);
  for (const auto& entry : indices) {
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(entry));
    if (coverage ? coverage->intersects(retired) : !is_mem_wal_entry(entry)) return true;
  }
  return false;
}

absl::Status check_restorable_indices(const TableState& target, const IndexList& head_indices) {
  const std::uint64_t flags =
      target.header.reader_feature_flags() & target.header.writer_feature_flags();
  if (has_tagged_entry(target.indices) && (flags & kTaggedFragmentReuse) == 0) {
    return invalid("version %d has a tagged reuse history but not its flag",
                   target.header.version());
  }
  // The WAL may have discarded the generations that the head records as compacted. Going back to a
  // version from before their compaction would lose their rows.
  if (has_mem_wal(target.indices) || has_mem_wal(head_indices)) {
    return unsupported("Restore on a table with a MemWAL");
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
