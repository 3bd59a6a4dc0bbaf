#include "core/manifest/fold.h"

#include <algorithm>
#include <set>
#include <vector>

#include <absl/strings/str_join.h>

#include "core/base/invariant.h"
#include "core/change/transaction_files.h"
#include "core/manifest/filtered_key.h"
#include "core/resolve/prepared_commit.h"

namespace tiltyard::core {
namespace {

/// The members' combined effect on fragments, with each fragment exactly as it is published.
pb::Update net_effect(std::span<const Change> applied, const Draft& draft) {
  Bitmap ids;
  for (const Change& change : applied) {
    for (const auto& [id, offsets] : change.rows) ids.add(id);
    for (const auto* fragment : new_fragments(change.transaction)) ids.add(fragment->id());
  }
  pb::Update update;
  for (const std::uint32_t id : ids.values()) {
    const bool existed = draft.base().fragments.contains(id);
    if (const pb::DataFragment* published = draft.find(id)) {
      *(existed ? update.add_updated_fragments() : update.add_new_fragments()) = *published;
    } else if (existed) {
      update.add_removed_fragment_ids(id);
    }
  }
  return update;
}

std::string joined_predicates(std::span<const Change> applied) {
  std::vector<std::string> predicates;
  for (const Change& change : applied) {
    const std::string& predicate = change.transaction.deletion().predicate();
    if (!predicate.empty()) predicates.push_back(predicate);
  }
  if (predicates.size() < 2) return absl::StrJoin(predicates, "");
  return "(" + absl::StrJoin(predicates, ") OR (") + ")";
}

/// Gives the record a filter of the inserted keys, but only if Lance would use it, and every member
/// that adds rows stated its keys. A filter that left out any new row's key would let another
/// writer insert that key again.
void record_keys(std::span<const Change> applied, const Draft& draft, pb::Update& update) {
  update.clear_inserted_rows();
  const FieldIds key = filtered_key(draft.header.fields(), draft.indices);
  if (key.empty()) return;
  std::vector<const KeySet*> key_sets;
  for (const Change& change : applied) {
    if (change.transaction.has_deletion()) continue;
    if (!change.keys || !std::ranges::is_permutation(change.keys->field_ids(), key)) return;
    key_sets.push_back(&*change.keys);
  }
  if (auto filter = folded_filter(key_sets)) *update.mutable_inserted_rows() = *std::move(filter);
}

void record_changed_fields(std::span<const Change> applied, const Draft& draft,
                           pb::Update& update) {
  std::set<std::uint32_t> fields;
  for (const Change& change : applied) {
    const auto& changed = change.transaction.update().fields_for_preserving_frag_bitmap();
    fields.insert(changed.begin(), changed.end());
  }
  const auto writes_whole_rows = [](const Change& change) {
    return change.transaction.has_append() ||
           (change.row_report && change.transaction.has_update());
  };
  if (std::ranges::any_of(applied, writes_whole_rows)) {
    for (const auto& field : draft.header.fields()) fields.insert(field.id());
  }
  update.mutable_fields_for_preserving_frag_bitmap()->Assign(fields.begin(), fields.end());
}

}  // namespace

pb::Transaction folded_record(std::span<const Change> applied, const Draft& draft) {
  INVARIANT(!applied.empty());
  if (!folds(applied.front())) {
    INVARIANT(applied.size() == 1);
    pb::Transaction record = applied.front().transaction;
    if (record.has_update()) record_keys(applied, draft, *record.mutable_update());
    // Lance takes REWRITE_COLUMNS to mean that no row has moved, so an Update that also moves rows
    // must not be recorded with that mode.
    if (!applied.front().rows.empty() && !record.update().new_fragments().empty()) {
      record.mutable_update()->clear_update_mode();
    }
    if (record.has_update() || record.has_data_overlay())
      record.set_read_version(draft.version() - 1);
    return record;
  }

  // The record below could not show Lance's writers what any other operation did.
  INVARIANT(std::ranges::all_of(applied, folds));
  const auto all_are = [&](Kind kind) {
    return std::ranges::all_of(applied,
                               [kind](const Change& change) { return change.kind() == kind; });
  };
  pb::Transaction record;
  record.set_read_version(draft.version() - 1);
  pb::Update update = net_effect(applied, draft);
  if (all_are(pb::Transaction::kAppend)) {
    record.mutable_append()->mutable_fragments()->Swap(update.mutable_new_fragments());
  } else if (all_are(pb::Transaction::kDeletion)) {
    INVARIANT(update.new_fragments().empty());
    pb::Delete& deletion = *record.mutable_deletion();
    deletion.mutable_updated_fragments()->Swap(update.mutable_updated_fragments());
    deletion.mutable_deleted_fragment_ids()->Swap(update.mutable_removed_fragment_ids());
    deletion.set_predicate(joined_predicates(applied));
  } else {
    record_keys(applied, draft, update);
    record_changed_fields(applied, draft, update);
    *record.mutable_update() = std::move(update);
  }
  return record;
}

}  // namespace tiltyard::core
