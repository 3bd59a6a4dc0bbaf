#include "actors/conflict_resolver/conflict_resolver.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/outcomes.h"

namespace tiltyard::actors {

ConflictResolver::ConflictResolver(const ActorServices& services, const TableOptions& options,
                                   const Tuning& tuning, Metrics& metrics)
    : services_(services),
      tuning_(tuning),
      metrics_(metrics),
      log_(services.files, tuning, metrics),
      history_loader_(services.files, log_, options, tuning, metrics) {}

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
      if (log_.holds_too_much()) (co_await log_.look_up(resolver_.queue())).IgnoreError();
      continue;
    }

    const Instant began = services_.timers.now();
    co_await read_what_is_needed();
    drop_answered();
    if (resolver_.can_close_group()) close_group(began);
    report_finished();
  } while (!inbox_.empty());
  co_return Nothing{};
}

void ConflictResolver::apply(Prepared& message) {
  if (resolver_.queue().empty()) waiting_since_ = message.sent;
  unreported_ += message.commits.size();
  for (core::PreparedCommitPtr& commit : message.commits) resolver_.enqueue(std::move(commit));
  outcomes_.add(message.outcomes);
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
  resolver_.history().trim(resolver_.oldest_read(), tuning_.history_versions_kept,
                           tuning_.file_cache_bytes);
}

void ConflictResolver::apply(Rewind& message) {
  INVARIANT(message.generation == generation_ + 1);
  generation_ = message.generation;
  log_.extend(message.frames, message.head.tip);
  if (!message.versions.empty()) history_loader_.offer(std::move(message.versions));
  resolver_.rewind(std::move(message.head), message.freshness);
}

Task<Nothing> ConflictResolver::read_what_is_needed() {
  std::deque<core::Waiting>& queue = resolver_.queue();
  const absl::Status looked_up = co_await log_.look_up(queue);
  const core::Head& head = resolver_.published_head();
  const auto oldest_read = [&](const core::Waiting& waiting) {
    const bool needs_history = outcomes_.is_pending(waiting.member->id) && !waiting.archived;
    return needs_history ? waiting.member->oldest_read(head.version()) : head.version();
  };

  std::uint64_t oldest = head.version();
  for (const core::Waiting& waiting : queue) {
    if (!waiting.looked_up)
      outcomes_.answer(waiting.member->id, core::failure("the log cannot be read: " +
                                                         std::string(looked_up.message())));
    oldest = std::min(oldest, oldest_read(waiting));
  }
  const absl::Status extended = co_await history_loader_.extend(resolver_.history(), head, oldest);
  if (extended.ok()) co_return Nothing{};
  for (const core::Waiting& waiting : queue) {
    if (resolver_.history().find(oldest_read(waiting)) != nullptr) continue;
    outcomes_.answer(waiting.member->id,
                     core::failure("the versions that it missed cannot be read: " +
                                   std::string(extended.message())));
  }
  co_return Nothing{};
}

void ConflictResolver::drop_answered() {
  std::erase_if(resolver_.queue(), [this](const core::Waiting& waiting) {
    return !outcomes_.is_pending(waiting.member->id);
  });
}

void ConflictResolver::close_group(Instant began) {
  const core::GroupLimits limits{std::min(tuning_.max_group_members, core::kMaxFrameRecords),
                                 tuning_.max_group_bytes};
  auto group = resolver_.close_group(log_.knowledge(), limits);
  if (!group) return;
  const Instant now = services_.timers.now();
  metrics_.count_batch(&Statistics::resolver, began - std::exchange(waiting_since_, now),
                       now - began);
  services_.peers.builder(
      Resolved{generation_, std::make_shared<const core::Group>(*std::move(group)), now});
}

void ConflictResolver::report_finished() {
  const std::size_t backlog = resolver_.backlog();
  if (backlog < unreported_)
    services_.peers.writer(Finished{std::exchange(unreported_, backlog) - backlog});
}

}  // namespace tiltyard::actors
