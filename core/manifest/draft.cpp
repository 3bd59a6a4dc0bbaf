#include "core/manifest/draft.h"

#include <utility>

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/uuid.h"

namespace tiltyard::core {

Draft::Draft(StatePtr base, std::string seed)
    : header(base->header),
      indices(base->indices),
      base_(std::move(base)),
      unedited_(base_->fragments),
      seed_(std::move(seed)) {
  // Old manifests leave the counter out, and their highest live id stands in for it.
  if (const std::uint64_t next = base_->next_fragment_id(); next > 0) {
    header.set_max_fragment_id(next - 1);
  }
}

const pb::DataFragment* Draft::find(std::uint64_t id) const {
  if (id > kMaxFragmentId) return nullptr;
  if (const auto edit = edits_.find(id); edit != edits_.end()) {
    const auto& fragment = edit->second;
    return fragment ? &*fragment : nullptr;
  }
  if (const auto known = decoded_.find(id); known != decoded_.end()) return &known->second;
  auto fragment = unedited_.find(id);
  return fragment ? &decoded_.emplace(id, *std::move(fragment)).first->second : nullptr;
}

const pb::DataFragment& Draft::at(std::uint64_t id) const {
  const pb::DataFragment* fragment = find(id);
  INVARIANT(fragment != nullptr);
  return *fragment;
}

void Draft::put(pb::DataFragment fragment) {
  INVARIANT(fragment.id() <= kMaxFragmentId);
  const auto id = static_cast<std::uint32_t>(fragment.id());
  if (id >= next_fragment_id()) header.set_max_fragment_id(id);
  edits_.insert_or_assign(id, std::move(fragment));
}

void Draft::remove(std::uint32_t id) {
  INVARIANT(find(id) != nullptr);
  edits_.insert_or_assign(id, std::nullopt);
}

void Draft::replace_fragments(FragmentList fragments) {
  unedited_ = std::move(fragments);
  edits_.clear();
  decoded_.clear();
}

std::uint64_t Draft::next_fragment_id() const {
  return header.has_max_fragment_id() ? header.max_fragment_id() + std::uint64_t{1} : 0;
}

std::string Draft::new_uuid() {
  return uuid_bytes_from(seed_ + '/' + std::to_string(uuids_drawn_++));
}

}  // namespace tiltyard::core
