#include "core/manifest/apply_change.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/index/system_entries.h"
#include "core/manifest/index_rebase.h"
#include "core/table/columns.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

/// Gives a Delete or an Update post-images and removed ids that match the draft, and records the
/// rows that it deletes in `deletions`.
void adapt_row_change(const Change& change, pb::Transaction& adapted, const Draft& draft,
                      DraftDeletions& deletions) {
  std::map<std::uint32_t, pb::DataFragment> updated;
  for (const auto& staged : post_images(change.transaction)) {
    pb::DataFragment& fragment = updated[staged.id()] = draft.at(staged.id());
    *fragment.mutable_files() = staged.files();
  }
  clear_post_images(adapted);

  const bool deletes = adapted.has_deletion();
  for (const auto& [id, offsets] : change.rows) {
    pb::DataFragment& fragment = updated.try_emplace(id, draft.at(id)).first->second;
    if (deletions.add(fragment, offsets)) continue;
    updated.erase(id);
    if (deletes) {
      adapted.mutable_deletion()->add_deleted_fragment_ids(id);
    } else {
      adapted.mutable_update()->add_removed_fragment_ids(id);
      adapted.mutable_update()->mutable_updated_fragment_offset_bitmaps()->erase(id);
    }
  }
  for (auto& [id, fragment] : updated) {
    *(deletes ? adapted.mutable_deletion()->add_updated_fragments()
              : adapted.mutable_update()->add_updated_fragments()) = std::move(fragment);
  }
}

/// Makes a Merge list the draft's fragments, with its new files in those that it saw.
void adapt_merge(const Change& change, pb::Merge& adapted, const Draft& draft, Outcome& receipt) {
  std::map<std::uint64_t, const pb::DataFragment*> staged;
  for (const auto& fragment : change.transaction.merge().fragments())
    staged[fragment.id()] = &fragment;
  adapted.clear_fragments();
  draft.fragments().for_each([&](const pb::DataFragment& current) {
    pb::DataFragment& fragment = *adapted.add_fragments() = current;
    if (const auto mine = staged.find(current.id()); mine != staged.end()) {
      *fragment.mutable_files() = mine->second->files();
    } else {
      receipt.fragments_left_null.push_back(current.id());
    }
  });
}

/// Takes from the new fragments the files whose columns have all been dropped since the change read
/// the table, as the drop would have done had it come second.
void shed_dropped_columns(const Change& change, pb::Transaction& adapted, const Draft& draft) {
  const Fields& now = draft.header.fields();
  if (adapted.has_overwrite() || !change.read_state ||
      std::ranges::equal(change.read_state->header.fields(), now, {}, &pb::Field::id,
                         &pb::Field::id)) {
    return;
  }
  const FieldTree schema(now);
  for (pb::DataFragment* fragment : new_fragments(adapted)) {
    if (stores_a_column(*fragment, schema)) drop_unused_files(*fragment, schema);
  }
}

/// For each group, the rows of its new fragments whose originals are no longer live.
std::vector<RowsByFragment> deletions_to_carry(const Change& change, const Draft& draft,
                                               const DraftDeletions& deletions) {
  const auto& groups = change.transaction.rewrite().groups();
  INVARIANT(!change.row_maps || std::ssize(*change.row_maps) == groups.size());
  std::vector<RowsByFragment> carried(groups.size());
  for (int i = 0; change.row_maps && i < groups.size(); ++i) {
    const RowMap& map = (*change.row_maps)[i];
    for (const auto& source : groups[i].old_fragments()) {
      const Bitmap* copied = map.survivors_of(source.id());
      if (copied == nullptr) continue;
      const pb::DataFragment* current = draft.find(source.id());
      const Bitmap gone = current != nullptr ? *copied & *deletions.of(*current).value() : *copied;
      if (gone.empty()) continue;
      for (const auto& [place, offsets] : map.translate(source.id(), gone))
        carried[i][place] |= offsets;
    }
  }
  return carried;
}

/// Applies the Rewrite as its job scanned the table, and then deletes from its new fragments the
/// rows that others have deleted since.
absl::Status apply_rewrite_and_later_deletions(const Change& change, pb::Transaction& adapted,
                                               const ApplyContext& context, Draft& draft,
                                               DraftDeletions& deletions, Outcome& receipt) {
  const std::vector<RowsByFragment> carried = deletions_to_carry(change, draft, deletions);
  // An old fragment has left the table if all its rows were deleted since the scan. It is put back
  // for the moment, because `apply` expects to remove it, and takes row ids from it.
  for (const auto& group : adapted.rewrite().groups()) {
    for (const auto& source : group.old_fragments()) {
      if (draft.find(source.id()) == nullptr) draft.put(source);
    }
  }
  RETURN_IF_ERROR(apply(draft, adapted, context));

  for (int i = 0; i < adapted.rewrite().groups_size(); ++i) {
    for (const auto& [place, offsets] : carried[i]) {
      pb::DataFragment& recorded =
          *adapted.mutable_rewrite()->mutable_groups(i)->mutable_new_fragments(
              static_cast<int>(place));
      pb::DataFragment fragment = draft.at(recorded.id());
      if (deletions.add(fragment, offsets)) {
        recorded = fragment;
        draft.put(std::move(fragment));
      } else {
        draft.remove(recorded.id());
      }
      receipt.crossed_compaction = true;
    }
  }
  return absl::OkStatus();
}

}  // namespace

ApplyContext context_of(const Change& change) {
  const bool ordered =
      change.row_maps && std::ranges::all_of(*change.row_maps, &RowMap::keeps_order);
  return {.read_state =
              change.read_state && change.read_state->exists() ? change.read_state.get() : nullptr,
          .moved_rows = &change.rows,
          .restored = change.restored.get(),
          .reuse_entry = change.reuse_entry ? &*change.reuse_entry : nullptr,
          .ordered_survivors = ordered ? change.scanned.get() : nullptr,
          .stable_row_ids = change.stable_row_ids,
          .file_version = change.file_version};
}

absl::StatusOr<Change> apply_change(const Change& change, const ApplyContext& context, Draft& draft,
                                    DraftDeletions& deletions, Outcome& receipt) {
  INVARIANT(!change.provisional);
  Change applied{.transaction = change.transaction,
                 .rows = change.rows,
                 .keys = change.keys,
                 .row_maps = change.row_maps,
                 .row_report = change.row_report};
  pb::Transaction& adapted = applied.transaction;
  if (adapted.has_deletion() || adapted.has_update())
    adapt_row_change(change, adapted, draft, deletions);
  shed_dropped_columns(change, adapted, draft);
  if (adapted.has_merge()) adapt_merge(change, *adapted.mutable_merge(), draft, receipt);
  if (adapted.has_create_index() || adapted.has_rewrite()) {
    RETURN_IF_ERROR(rebase_indices(draft, adapted, change, context));
  }
  RETURN_IF_ERROR(adapted.has_rewrite() ? apply_rewrite_and_later_deletions(
                                              change, adapted, context, draft, deletions, receipt)
                                        : apply(draft, adapted, context));

  if (adapted.has_rewrite()) {
    const pb::IndexMetadata* before = find_reuse_entry(draft.base().indices);
    const pb::IndexMetadata* after = find_reuse_entry(draft.indices);
    if (after != nullptr && (before == nullptr || !same(*before, *after)))
      applied.reuse_entry = *after;
  }
  if (const std::uint32_t count = adapted.reserve_fragments().num_fragments(); count > 0) {
    receipt.reserved = {draft.header.max_fragment_id() - count + 1, count};
  }
  for (const auto* fragment : new_fragments(std::as_const(adapted)))
    receipt.new_fragment_ids.push_back(fragment->id());
  receipt.crossed_compaction |= change.translated;
  return applied;
}

}  // namespace tiltyard::core
