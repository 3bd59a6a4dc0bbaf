// The deleted rows of a draft's fragments. However many members delete from a fragment, the version
// gets one new deletion file for it.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <absl/status/statusor.h>

#include "core/manifest/draft.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

class DraftDeletions {
 public:
  /// `stored` has the files of the base's fragments. `file_id` is random.
  DraftDeletions(const Deletions& stored, std::uint64_t base_version, std::uint64_t file_id)
      : stored_(&stored), base_version_(base_version), file_id_(file_id) {}

  /// The deleted offsets of `fragment`, which must be in the state that the draft has.
  absl::StatusOr<const Bitmap*> of(const pb::DataFragment& fragment) const;

  /// Deletes `offsets`, which must be live, and points `fragment` at its new deletion file.
  /// `of(fragment)` must succeed. Returns whether any row is left.
  bool add(pb::DataFragment& fragment, const Bitmap& offsets);

  /// Adds the files that the draft names to its new files, and returns what they hold.
  Deletions write(Draft& draft) &&;

 private:
  const Deletions* stored_;
  std::uint64_t base_version_;
  std::uint64_t file_id_;
  std::map<std::uint32_t, Bitmap> grown_;
};

}  // namespace tiltyard::core
