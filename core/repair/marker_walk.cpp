#include "core/repair/marker_walk.h"

#include "core/base/bytes.h"

namespace tiltyard::core {

void MarkerWalk::add(const VersionPtr& version) {
  ended_ = ended_ || (child_ && !child_->follows(*version));
  if (!step_to(version->number())) return;
  child_ = version;
  if (version->transaction && version->transaction->has_clone()) {
    // The marker that it came with is of another table's log.
    std::erase_if(markers_, [&](const auto& met) { return met.version() <= version->number(); });
    ended_ = true;
    return;
  }
  if (markers_.empty() || !same(markers_.back(), version->marker))
    markers_.push_back(version->marker);
  ended_ = version->frame != nullptr;
}

void MarkerWalk::add_damaged(std::uint64_t number, const ManifestLog& log, bool may_have_frame) {
  if (!step_to(number)) return;
  child_ = nullptr;
  met_damage_ = true;
  ended_ = may_have_frame;
  if (log.marker) {
    markers_.push_back(*log.marker);
  } else {
    hidden_through_ = may_have_frame ? number : number - 1;
  }
}

bool MarkerWalk::step_to(std::uint64_t number) {
  ended_ = ended_ || number != next_.value_or(number);
  if (ended_) return false;
  next_ = number - 1;
  hidden_through_ = 0;
  return true;
}

}  // namespace tiltyard::core
