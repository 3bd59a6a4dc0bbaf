#include "actors/conflict_resolver/conflict_resolver.h"

#include <algorithm>
#include <utility>

#include "core/base/outcomes.h"

namespace tiltyard::actors {

void ConflictResolver::advance() {
  keep_running(work_, [this] { return work(); });
}

Task<Nothing> ConflictResolver::work() {
  do {
    for (; !inbox_.empty(); inbox_.pop_front()) {
      std::visit([this](auto& message) { apply(message); }, inbox_.front());
    }
    if (!resolver_.can_close_group()) {
      report_finished();
      if (log_.is_bloated()) (co_await log_.look_up(resolver_.queue())).IgnoreError();
      continue;
    }

    const Instant began = context_.now();
    co_await read_what_is_needed();
    const Tuning& tuning = context_.tuning();
    const core::GroupLimits limits{std::min(tuning.max_group_members, core::kMaxFrameRecords),
                                   tuning.max_group_bytes};
    if (auto group = resolver_.close_group(log_.knowledge(), limits)) {
      const Instant now = context_.now();
      context_.board->count_batch(&Statistics::resolver, began - std::exchange(waiting_since_, now),
                                  now - began);
      context_.peers.builder(
          Resolved{generation_, std::make_shared<const core::Group>(*std::move(group)), now});
    }
    report_finished();
  } while (!inbox_.empty());
  co_return Nothing{};
}

void ConflictResolver::apply(Prepared& message) {
  if (resolver_.queue().empty()) waiting_since_ = message.sent;
  unreported_ += message.members.size();
  for (core::PreparedCommitPtr& member : message.members) resolver_.enqueue(std::move(member));
}

void ConflictResolver::apply(const Built& message) {
  if (message.generation != generation_) return;
  const core::Candidate& candidate = *message.candidate;
  resolver_.built(candidate.head,
                  candidate.has_version() ? std::optional(candidate.record) : std::nullopt);
}

void ConflictResolver::apply(const Rejected& message) {
  if (message.generation == generation_) resolver_.rejected(message.rejections);
}

void ConflictResolver::apply(const Published& message) {
  const core::Candidate& candidate = *message.candidate;
  resolver_.published();
  if (candidate.has_version()) log_.extend({candidate.frame}, candidate.head.tip);
  resolver_.history().trim(resolver_.oldest_read(), context_.tuning().history_versions_kept,
                           context_.tuning().file_cache_bytes);
}

void ConflictResolver::apply(Rewind& message) {
  generation_ = message.generation;
  log_.extend(message.frames, message.head.tip);
  if (!message.versions.empty()) history_loader_.offer(std::move(message.versions));
  resolver_.rewind(std::move(message.head), message.looked);
}

Task<Nothing> ConflictResolver::read_what_is_needed() {
  std::deque<core::Waiting>& queue = resolver_.queue();
  const absl::Status looked_up = co_await log_.look_up(queue);
  const core::Head& head = resolver_.published_head();
  const auto oldest_read = [&](const core::Waiting& waiting) {
    std::uint64_t oldest = head.version();
    if (waiting.member->ticket->answered() || waiting.archived) return oldest;
    for (const Version& read : waiting.member->reads) {
      if (read.number != 0) oldest = std::min(oldest, read.number);
    }
    return oldest;
  };

  std::uint64_t oldest = head.version();
  for (const core::Waiting& waiting : queue) {
    if (!waiting.looked_up)
      waiting.member->ticket->answer(
          core::failure("the log cannot be read: " + std::string(looked_up.message())));
    oldest = std::min(oldest, oldest_read(waiting));
  }
  const absl::Status extended = co_await history_loader_.extend(resolver_.history(), head, oldest);
  if (extended.ok()) co_return Nothing{};
  for (const core::Waiting& waiting : queue) {
    if (resolver_.history().find(oldest_read(waiting)) != nullptr) continue;
    waiting.member->ticket->answer(core::failure("the versions that it missed cannot be read: " +
                                                 std::string(extended.message())));
  }
  co_return Nothing{};
}

void ConflictResolver::report_finished() {
  const std::size_t backlog = resolver_.backlog();
  if (backlog < unreported_)
    context_.peers.writer(Finished{std::exchange(unreported_, backlog) - backlog});
}

}  // namespace tiltyard::actors
