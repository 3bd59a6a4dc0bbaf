#include "core/manifest/operations/fragment_edits.h"

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {

absl::StatusOr<pb::DataFragment> current_fragment(const Draft& draft, std::uint64_t id) {
  const pb::DataFragment* fragment = draft.find(id);
  if (fragment == nullptr) return stale("fragment %d has been removed", id);
  return *fragment;
}

absl::Status add_fragment(Draft& draft, pb::DataFragment& fragment) {
  if (fragment.id() == 0) {
    if (draft.next_fragment_id() > kMaxFragmentId) return invalid("no fragment id is left");
    fragment.set_id(draft.next_fragment_id());
  } else if (fragment.id() >= draft.next_fragment_id()) {
    return stale("fragment id %d was never reserved", fragment.id());
  } else if (draft.find(fragment.id()) != nullptr) {
    return stale("fragment id %d is in use", fragment.id());
  }
  INVARIANT(draft.find(fragment.id()) == nullptr);
  drop_superseded_files(fragment);
  draft.put(fragment);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
