// Append, Delete and Update. Their cost follows what they change, not the size of the table.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

/// A post-image without a deletion file leaves the fragment's own in place, so that it cannot bring
/// deleted rows back.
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

absl::Status apply_append(Draft& draft, pb::Append& append) {
  for (pb::DataFragment& fragment : *append.mutable_fragments()) {
    RETURN_IF_ERROR(start_lineage(draft, fragment));
    RETURN_IF_ERROR(add_fragment(draft, fragment));
  }
  return absl::OkStatus();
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
