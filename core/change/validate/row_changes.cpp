// Append, Delete and Update.
#include <cstdint>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/change/validate/operations.h"
#include "core/format/row_ids.h"

namespace tiltyard::core {
namespace {

/// Returns the ids of the post-images. A fragment may be in both lists, and is then removed.
absl::StatusOr<Bitmap> check_touched(const Fragments& post_images, const RemovedIds& removed,
                                     const TableState& read) {
  for (const std::uint64_t id : removed) RETURN_IF_ERROR(fragment_as_read(read, id).status());
  Bitmap ids;
  for (const pb::DataFragment& post_image : post_images) {
    RETURN_IF_ERROR(fragment_as_read(read, post_image).status());
    const auto id = static_cast<std::uint32_t>(post_image.id());
    if (ids.contains(id)) return invalid("updated_fragments lists fragment %d twice", id);
    ids.add(id);
  }
  return ids;
}

absl::Status check_brought_row_ids(const pb::DataFragment& fragment, const TableState& read) {
  if (fragment.has_external_row_ids() || fragment.has_column_row_ids()) {
    return unsupported("row ids that lie outside the transaction");
  }
  const auto ids = parse_row_ids(fragment.inline_row_ids());
  if (!ids.ok()) return blame_caller(about("inline_row_ids", ids.status()));
  if (ids->size() > fragment.physical_rows()) {
    return invalid("it has %d rows but %d row ids", fragment.physical_rows(), ids->size());
  }
  for (const auto& run : ids->runs()) {
    if (const std::uint64_t last = run.first + run.count - 1; last >= read.header.next_row_id()) {
      return invalid("version %d had not issued row id %d", read.header.version(), last);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status validate_append(const pb::Append& append, const TableState& read) {
  return FragmentChecker(read.header, read.header.fields())
      .check_fresh_fragments(append.fragments());
}

absl::Status validate_delete(const pb::Delete& deletion, const TableState& read) {
  return check_touched(deletion.updated_fragments(), deletion.deleted_fragment_ids(), read)
      .status();
}

absl::Status validate_update(const pb::Update& update, const TableState& read) {
  ASSIGN_OR_RETURN(const Bitmap updated,
                   check_touched(update.updated_fragments(), update.removed_fragment_ids(), read));
  RETURN_IF_ERROR(
      about("updated_fragment_offset_bitmaps",
            check_offset_bitmaps(update.updated_fragment_offset_bitmaps(), updated, read)));
  const FragmentChecker checker(read.header, read.header.fields());
  for (const pb::DataFragment& post_image : update.updated_fragments()) {
    ASSIGN_OR_RETURN(const auto before, fragment_as_read(read, post_image));
    RETURN_IF_ERROR(checker.check_changed_files(before, post_image));
  }
  RETURN_IF_ERROR(checker.check_fresh_fragments(update.new_fragments()));
  if (!read.stable_row_ids()) return absl::OkStatus();
  for (const pb::DataFragment& fragment : update.new_fragments()) {
    RETURN_IF_ERROR(about("new fragment of " + fragment.files(0).path(),
                          check_brought_row_ids(fragment, read)));
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
