#include "core/resolve/resolver.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "core/base/invariant.h"
#include "core/resolve/holdback.h"
#include "core/resolve/open_group.h"

namespace tiltyard::core {
namespace {

/// One group is being put while the next is resolved and built.
constexpr std::size_t kMaxUnpublishedGroups = 2;

}  // namespace

Resolver::Backlog Resolver::backlog() const {
  Backlog backlog;
  const auto count = [&backlog](const Waiting& waiting) {
    ++(waiting.was_ever_held ? backlog.ever_held : backlog.never_held);
  };
  std::ranges::for_each(queue_, count);
  for (const auto& group : groups_) std::ranges::for_each(group.waiting, count);
  return backlog;
}

std::uint64_t Resolver::oldest_read() const {
  std::uint64_t oldest = published_.version();
  const auto consider = [&oldest](const Waiting& waiting) {
    oldest = waiting.member->oldest_read(oldest);
  };
  std::ranges::for_each(queue_, consider);
  for (const auto& group : groups_) std::ranges::for_each(group.waiting, consider);
  return oldest;
}

bool Resolver::can_close_group() const {
  return !queue_.empty() && groups_.size() < kMaxUnpublishedGroups &&
         (groups_.empty() || groups_.back().result);
}

/// A second submission of an unpublished member's uuid waits, and later finds its receipt.
bool Resolver::must_pass_over(const Waiting& waiting) const {
  return waiting.held || accepted_uuids_.contains(waiting.member->uuid);
}

std::uint64_t Resolver::work_ready() const {
  std::uint64_t work = 0;
  for (const Waiting& waiting : queue_) work += must_pass_over(waiting) ? 0 : waiting.member->work;
  return work;
}

std::optional<Group> Resolver::close_group(const LogKnowledge& log, const GroupLimits& limits,
                                           const KeyIndices& keys) {
  INVARIANT(can_close_group());
  OpenGroup open(next_base(), history_, log, keys, limits);
  Holdback holdback;
  Unpublished taken;
  std::vector<Waiting> passed_over;
  for (; !queue_.empty(); queue_.pop_front()) {
    Waiting& next = queue_.front();
    if (holdback.holds(*next.member) || must_pass_over(next)) {
      passed_over.push_back(std::move(next));
      continue;
    }
    const OpenGroup::Place place = open.offer(next);
    if (place == OpenGroup::Place::kNextGroup) break;
    if (place == OpenGroup::Place::kPassedOver) {
      holdback.behind_row_write(*next.member);
      passed_over.push_back(std::move(next));
      continue;
    }
    if (place == OpenGroup::Place::kAccepted) {
      accepted_uuids_.insert(next.member->uuid);
      taken.uuids.push_back(next.member->uuid);
    }
    taken.waiting.push_back(std::move(next));
  }
  queue_.insert(queue_.begin(), std::move_iterator(passed_over.begin()),
                std::move_iterator(passed_over.end()));
  if (taken.waiting.empty()) return std::nullopt;
  groups_.push_back(std::move(taken));
  return std::move(open).close();
}

void Resolver::built(Head head, std::optional<History::Record> record) {
  INVARIANT(!groups_.empty() && !groups_.back().result);
  const Head& base = groups_.size() == 1 ? published_ : groups_.front().result.value();
  INVARIANT(head.version() == base.version() + (record ? 1 : 0));
  if (record) {
    history_.truncate({head.version(), 0});
    history_.push_newest(*std::move(record));
  }
  groups_.back().result = std::move(head);
}

void Resolver::rejected(const std::vector<Rejection>& rejections) {
  INVARIANT(!groups_.empty() && !groups_.back().result);
  absl::flat_hash_map<SubmissionId, absl::Status> reasons;
  for (const auto& [id, reason] : rejections) reasons.emplace(id, reason);
  for (Waiting& waiting : groups_.back().waiting) {
    const auto reason = reasons.find(waiting.member->id);
    if (reason == reasons.end()) continue;
    waiting.rejection = reason->second;
    // A file that the head names may be missing only because there is a newer head, and cleanup has
    // run. So this refusal is not given until the head has been scanned again.
    if (absl::IsUnavailable(waiting.rejection)) waiting.saw_fresh_head = false;
  }
  reopen_last_group();
  history_.truncate({next_base().version() + 1, 0});
}

void Resolver::published() {
  INVARIANT(!groups_.empty() && groups_.front().result);
  published_ = groups_.front().result.value();
  for (const std::string& uuid : groups_.front().uuids) accepted_uuids_.erase(uuid);
  groups_.pop_front();
}

void Resolver::rewind(Head head, Freshness freshness) {
  INVARIANT(head.version() >= published_.version());
  if (freshness == Freshness::kFresh && !groups_.empty()) {
    for (Waiting& waiting : groups_.front().waiting) waiting.saw_fresh_head = true;
  }
  while (!groups_.empty()) reopen_last_group();
  for (Waiting& waiting : queue_) waiting.rejection = absl::OkStatus();
  history_.truncate({published_.version() + 1, 0});
  published_ = std::move(head);
}

void Resolver::reopen_last_group() {
  Unpublished& group = groups_.back();
  for (const std::string& uuid : group.uuids) accepted_uuids_.erase(uuid);
  // The archive may have taken frames from the recent log meanwhile.
  for (Waiting& waiting : group.waiting) waiting.looked_up = false;
  queue_.insert(queue_.begin(), std::move_iterator(group.waiting.begin()),
                std::move_iterator(group.waiting.end()));
  groups_.pop_back();
}

}  // namespace tiltyard::core
