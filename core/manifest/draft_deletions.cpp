#include "core/manifest/draft_deletions.h"

#include <utility>

#include "core/base/invariant.h"
#include "core/format/paths.h"

namespace tiltyard::core {

absl::StatusOr<const Bitmap*> DraftDeletions::of(const pb::DataFragment& fragment) const {
  const auto grown = grown_.find(fragment.id());
  return grown != grown_.end() ? &grown->second : stored_->of(fragment);
}

bool DraftDeletions::add(pb::DataFragment& fragment, const Bitmap& offsets) {
  auto grown = grown_.find(fragment.id());
  if (grown == grown_.end())
    grown = grown_.emplace(fragment.id(), *stored_->of(fragment).value()).first;
  Bitmap& deleted = grown->second;
  // If two Updates both moved one row, the table would hold it twice.
  INVARIANT(!deleted.intersects(offsets));
  deleted |= offsets;
  INVARIANT(deleted.all_below(fragment.physical_rows()));

  pb::DeletionFile& file = *fragment.mutable_deletion_file();
  file.Clear();
  file.set_file_type(pb::DeletionFile::BITMAP);
  file.set_read_version(base_version_);
  file.set_id(file_id_);
  file.set_num_deleted_rows(deleted.size());
  return deleted.size() < fragment.physical_rows();
}

Deletions DraftDeletions::write(Draft& draft) && {
  Deletions written;
  for (auto& [id, deleted] : grown_) {
    const pb::DataFragment* fragment = draft.find(id);
    if (fragment == nullptr) continue;
    INVARIANT(fragment->deletion_file().num_deleted_rows() == deleted.size());
    draft.new_files.push_back(
        {deletion_path(draft.header, *fragment).value(), deleted.serialize()});
    written.add(Deletions::key_of(*fragment), std::make_shared<const Bitmap>(std::move(deleted)));
  }
  return written;
}

}  // namespace tiltyard::core
