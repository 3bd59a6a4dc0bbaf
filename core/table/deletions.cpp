#include "core/table/deletions.h"

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {

Deletions::Key Deletions::key_of(const pb::DataFragment& fragment) {
  const pb::DeletionFile& file = fragment.deletion_file();
  return {fragment.id(),
          file.read_version(),
          file.id(),
          file.file_type(),
          file.has_base_id() ? std::int64_t{file.base_id()} : -1,
          file.num_deleted_rows()};
}

absl::StatusOr<const Bitmap*> Deletions::of(const pb::DataFragment& fragment) const {
  static const Bitmap none;
  if (!fragment.has_deletion_file()) return &none;
  const auto found = loaded_.find(key_of(fragment));
  INVARIANT(found != loaded_.end());
  RETURN_IF_ERROR(found->second.status());
  return found->second->get();
}

absl::StatusOr<Bitmap> Deletions::live_in(const pb::DataFragment& fragment) const {
  if (fragment.physical_rows() == 0 || fragment.physical_rows() > kMaxFragmentRows) {
    return unsupported("fragment %d gives %d as its physical_rows", fragment.id(),
                       fragment.physical_rows());
  }
  ASSIGN_OR_RETURN(const Bitmap* deleted, of(fragment));
  return Bitmap::below(fragment.physical_rows()) - *deleted;
}

}  // namespace tiltyard::core
