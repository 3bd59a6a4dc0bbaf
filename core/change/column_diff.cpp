#include "core/change/column_diff.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/change/row_diff.h"
#include "core/change/validate/fragment_checks.h"
#include "core/format/row_ids.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

/// The rows that a staged fragment stamps with a version after the one read. A writer cannot know
/// which version it will get, so it guesses one for the rows that it changed. That tells us which
/// rows to stamp with the real version.
absl::StatusOr<Bitmap> rows_with_guessed_stamps(const pb::DataFragment& staged,
                                                std::uint64_t read_version) {
  Bitmap offsets;
  if (!staged.has_inline_last_updated_at_versions()) return offsets;
  const auto stamps = last_updated_at_of(staged);
  if (!stamps.ok()) return blame_caller(stamps.status());
  for (const auto& run : stamps->runs()) {
    if (run.first > read_version)
      offsets |= Bitmap::below(run.offset + run.count) - Bitmap::below(run.offset);
  }
  return offsets;
}

absl::Status diff_in_place(Change& change) {
  const TableState& read = *change.read_state;
  pb::Update& update = *change.transaction.mutable_update();
  auto& changed_offsets = *update.mutable_updated_fragment_offset_bitmaps();
  std::set<std::int32_t> fields;
  for (pb::DataFragment& staged : std::exchange(*update.mutable_updated_fragments(), {})) {
    const FieldIds rewritten =
        fields_rewritten(change.seen.at(staged.id()), staged, read.header.fields());
    if (rewritten.empty()) {
      changed_offsets.erase(staged.id());
      continue;
    }
    fields.insert(rewritten.begin(), rewritten.end());
    if (read.stable_row_ids() && !changed_offsets.contains(staged.id())) {
      ASSIGN_OR_RETURN(const Bitmap guessed,
                       rows_with_guessed_stamps(staged, read.header.version()));
      if (!guessed.empty()) changed_offsets[staged.id()] = guessed.serialize();
    }
    update.mutable_updated_fragments()->Add(std::move(staged));
  }
  update.mutable_fields_modified()->Assign(fields.begin(), fields.end());
  update.set_update_mode(fields.empty() ? pb::Update::REWRITE_ROWS : pb::Update::REWRITE_COLUMNS);
  return absl::OkStatus();
}

absl::Status check_only_adds_nullable_columns(const Change& change) {
  const Fields& before = change.read_state->header.fields();
  const pb::Merge& merge = change.transaction.merge();
  const FieldTree old_schema(before);
  const FieldTree new_schema(merge.schema());
  for (const pb::Field& field : before) {
    const pb::Field* kept = new_schema.find(field.id());
    if (kept == nullptr || kept->nullable() != field.nullable()) {
      return invalid("it drops or alters %s", old_schema.path(field.id()));
    }
  }
  for (const pb::Field& field : merge.schema()) {
    const bool outermost = field.parent_id() == kNoParent || old_schema.contains(field.parent_id());
    if (!old_schema.contains(field.id()) && outermost && !field.nullable()) {
      return invalid("%s is not nullable", new_schema.path(field.id()));
    }
  }
  for (const auto& staged : merge.fragments()) {
    const FieldIds rewritten = fields_rewritten(change.seen.at(staged.id()), staged, before);
    if (!rewritten.empty()) return invalid("it rewrites %s", old_schema.path(rewritten.front()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status diff_columns(Change& change) {
  if (change.transaction.has_update() && (change.in_place() || change.rows.empty()))
    return diff_in_place(change);
  // The transaction only removes rows, so its copies of fragments must have the read version's data
  // files. If they do not, it chose its rows by looking at some other data.
  for (const auto& staged : post_images(change.transaction)) {
    if (!same_base_values(change.seen.at(staged.id()), staged,
                          change.read_state->header.fields())) {
      return incompatible(
          "fragment %d has other data files in version %d than in the transaction, "
          "which was staged on another version or another table",
          staged.id(), change.transaction.read_version());
    }
  }
  clear_post_images(change.transaction);
  if (change.transaction.has_update())
    change.transaction.mutable_update()->clear_updated_fragment_offset_bitmaps();
  return absl::OkStatus();
}

absl::Status diff_merge(Change& change, const Deletions& deletions) {
  for (const auto& staged : change.transaction.merge().fragments()) {
    ASSIGN_OR_RETURN(const Bitmap deleted,
                     newly_deleted(staged, change.seen.at(staged.id()), deletions));
    if (!deleted.empty())
      return invalid("the Merge deletes row %d:%d; use a Delete", staged.id(), deleted.min());
  }
  if (!change.leave_new_rows_null) return absl::OkStatus();
  RETURN_IF_ERROR(about("leave_new_rows_null is for a Merge that only adds nullable columns",
                        check_only_adds_nullable_columns(change)));
  change.transaction.mutable_merge()->set_preserves_nullability(true);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
