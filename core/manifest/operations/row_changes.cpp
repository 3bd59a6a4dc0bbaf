// Append, Delete and Update. Applying them costs what they change, whatever the table's size.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/format/row_ids.h"
#include "core/manifest/operations/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/lineage.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {
namespace {

using RemovedIds = google::protobuf::RepeatedField<std::uint64_t>;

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

/// A post-image without a deletion file never brings rows back.
void take_deletion_file(pb::DataFragment& fragment, const pb::DataFragment& post_image) {
  if (post_image.has_deletion_file())
    *fragment.mutable_deletion_file() = post_image.deletion_file();
}

void remove_fragments(Draft& draft, const RemovedIds& ids) {
  for (const std::uint64_t id : ids) {
    if (draft.find(id) != nullptr) draft.remove(static_cast<std::uint32_t>(id));
  }
}

bool lists_same_files(const pb::DataFragment& a, const pb::DataFragment& b) {
  return a.files_size() == b.files_size() && std::ranges::all_of(b.files(), [&a](const auto& file) {
           return find_file(a, file) != nullptr;
         });
}

std::vector<const pb::DataFragment*> touched_by(const pb::Update& update, const Draft& draft) {
  std::vector<const pb::DataFragment*> touched;
  for (const auto& fragment : update.updated_fragments())
    touched.push_back(draft.find(fragment.id()));
  for (const std::uint64_t id : update.removed_fragment_ids()) touched.push_back(draft.find(id));
  std::erase(touched, nullptr);
  return touched;
}

}  // namespace

absl::Status validate_append(const pb::Append& append, const TableState& read) {
  return FragmentChecker(read.header, read.header.fields())
      .check_fresh_fragments(append.fragments());
}

absl::Status apply_append(Draft& draft, pb::Append& append) {
  for (pb::DataFragment& fragment : *append.mutable_fragments()) {
    RETURN_IF_ERROR(start_lineage(draft, fragment));
    RETURN_IF_ERROR(add_fragment(draft, fragment));
  }
  return absl::OkStatus();
}

absl::Status validate_delete(const pb::Delete& deletion, const TableState& read) {
  return check_touched(deletion.updated_fragments(), deletion.deleted_fragment_ids(), read)
      .status();
}

absl::Status apply_delete(Draft& draft, pb::Delete& deletion) {
  for (pb::DataFragment& post_image : *deletion.mutable_updated_fragments()) {
    ASSIGN_OR_RETURN(pb::DataFragment fragment, current_fragment(draft, post_image.id()));
    take_deletion_file(fragment, post_image);
    post_image = fragment;
    draft.put(std::move(fragment));
  }
  remove_fragments(draft, deletion.deleted_fragment_ids());
  return absl::OkStatus();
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

absl::Status apply_update(Draft& draft, pb::Update& update, const ApplyContext& context) {
  RETURN_IF_ERROR(continue_lineage(draft, *update.mutable_new_fragments(),
                                   touched_by(update, draft), context.moved_rows));
  std::optional<FieldTree> schema;  // Needed only for new column files.
  for (pb::DataFragment& post_image : *update.mutable_updated_fragments()) {
    ASSIGN_OR_RETURN(pb::DataFragment fragment, current_fragment(draft, post_image.id()));
    take_deletion_file(fragment, post_image);
    if (!lists_same_files(fragment, post_image)) {
      if (!schema) schema.emplace(draft.header.fields());
      if (take_files(fragment, post_image, *schema)) {
        RETURN_IF_ERROR(stamp_updated(draft, fragment, update.updated_fragment_offset_bitmaps()));
      }
    }
    post_image = fragment;
    draft.put(std::move(fragment));
  }
  for (auto& fragment : *update.mutable_new_fragments()) {
    RETURN_IF_ERROR(add_fragment(draft, fragment));
  }
  remove_fragments(draft, update.removed_fragment_ids());
  return absl::OkStatus();
}

}  // namespace tiltyard::core
