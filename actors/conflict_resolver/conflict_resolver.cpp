#include "actors/conflict_resolver/conflict_resolver.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/resolve/history_wait.h"
#include "core/resolve/holdback.h"

namespace tiltyard::actors {

ConflictResolver::ConflictResolver(const ActorServices& services, const Environment& environment,
                                   Metrics& metrics)
    : services_(services),
      tuning_(environment.tuning),
      metrics_(metrics),
      log_(services.files, tuning_, metrics),
      history_loader_(services.files, std::bind_front(&KnownLog::frame_of_version, &log_),
                      environment.options, tuning_, metrics),
      backfill_(services.files, log_.knowledge().recent, environment.options, tuning_, metrics),
      key_indices_(services, environment, metrics) {}

void ConflictResolver::advance() {
  keep_running(work_, [this] { return work(); });
}

Task<Nothing> ConflictResolver::work() {
  do {
    for (; !inbox_.empty(); inbox_.pop_front()) {
      std::visit([this](auto& message) { apply(message); }, inbox_.front());
    }
    key_indices_.drop_unused(resolver_.queue());
    if (!resolver_.can_close_group()) {
      advance_backfill();
      report_finished();
      if (log_.holds_too_much()) (co_await log_.look_up(resolver_.queue())).IgnoreError();
      continue;
    }

    const Instant began = services_.timers.now();
    co_await look_up_uuids();
    co_await read_near_history();
    if (advance_backfill() > 0) co_await read_near_history();
    const core::KeyIndices keys =
        co_await key_indices_.prepare(resolver_.queue(), resolver_.next_base().state);
    drop_answered();
    core::mark_held(resolver_.queue());
    shed_hopeless();
    if (resolver_.can_close_group()) co_await close_group(began, keys);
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
  if (candidate.has_version()) key_indices_.built(message.candidate);
}

void ConflictResolver::apply(const Rejected& message) {
  if (message.generation != generation_) return;
  resolver_.rejected(message.rejections);
  rounds_.pop_back();
}

void ConflictResolver::apply(const Published& message) {
  const core::Candidate& candidate = *message.candidate;
  resolver_.published();
  shedder_.finished(rounds_.front(), services_.timers.now());
  rounds_.pop_front();
  if (candidate.has_version()) log_.extend({candidate.frame}, candidate.head.tip);
  resolver_.history().trim(resolver_.oldest_read(), tuning_.history_versions_kept,
                           tuning_.file_cache_bytes);
}

void ConflictResolver::apply(Rewind& message) {
  INVARIANT(message.generation == generation_ + 1);
  generation_ = message.generation;
  if (!rounds_.empty()) shedder_.finished(rounds_.front(), services_.timers.now());
  rounds_.clear();
  log_.extend(message.frames, message.head.tip);
  if (!message.versions.empty()) history_loader_.offer(std::move(message.versions));
  key_indices_.rewound(message.head.state);
  resolver_.rewind(std::move(message.head), message.freshness);
}

Task<Nothing> ConflictResolver::look_up_uuids() {
  const absl::Status status = co_await log_.look_up(resolver_.queue());
  for (const core::Waiting& waiting : resolver_.queue()) {
    if (waiting.looked_up) continue;
    outcomes_.answer(waiting.member->id,
                     core::store_failure(core::about("the log cannot be read", status)));
  }
  drop_answered();
  co_return Nothing{};
}

Task<Nothing> ConflictResolver::read_near_history() {
  std::deque<core::Waiting>& queue = resolver_.queue();
  core::History& history = resolver_.history();
  const core::Head& head = resolver_.published_head();
  const std::size_t begun =
      core::begin_history_waits(queue, history, head.version(), tuning_.versions_read_at_once);
  for (std::size_t i = 0; i < begun; ++i) metrics_.count(Counter::kWaitedForHistory);
  const auto needed_now = [&](const core::Waiting& waiting) {
    const bool waits = waiting.history_wait == core::Waiting::HistoryWait::kWaiting;
    return waits ? head.version() : core::history_needed_by(waiting, head.version());
  };

  std::uint64_t lowest = head.version();
  for (const core::Waiting& waiting : queue) lowest = std::min(lowest, needed_now(waiting));
  // A history that fell behind is joined to the head, or the backfill would have to start again.
  if (backfill_.is_active() && !history.empty())
    lowest = std::min(lowest, history.newest().link.version);
  const absl::Status extended = co_await history_loader_.extend(history, head, lowest);
  if (extended.ok()) co_return Nothing{};
  for (const core::Waiting& waiting : queue) {
    if (history.find(needed_now(waiting)) != nullptr) continue;
    outcomes_.answer(
        waiting.member->id,
        core::store_failure(core::about("the versions that it missed cannot be read", extended)));
  }
  co_return Nothing{};
}

std::size_t ConflictResolver::advance_backfill() {
  core::History& history = resolver_.history();
  const core::Head& head = resolver_.published_head();
  const std::optional<std::uint64_t> lowest =
      core::oldest_awaited(resolver_.queue(), head.version());
  if (!lowest) {
    backfill_.stop();
    return 0;
  }
  const auto progress = backfill_.advance(history, head, *lowest);
  // Once the backfill can go no further, even the wait for the oldest version is over.
  const bool reads_on = progress == HistoryBackfill::Progress::kReading && !history.empty();
  const std::uint64_t reached = reads_on ? history.oldest().link.version : *lowest;
  return core::end_history_waits(resolver_.queue(), head.version(), reached);
}

void ConflictResolver::drop_answered() {
  std::erase_if(resolver_.queue(), [this](const core::Waiting& waiting) {
    return !outcomes_.is_pending(waiting.member->id);
  });
}

void ConflictResolver::shed_hopeless() {
  if (!shedder_.is_wary()) return;
  Instant latest = Instant::min();
  for (const core::Waiting& waiting : resolver_.queue()) {
    if (!waiting.held) latest = std::max(latest, waiting.member->deadline);
  }
  const Instant cutoff = shedder_.cutoff(services_.timers.now(), latest);
  for (const core::Waiting& waiting : resolver_.queue()) {
    if (waiting.held || waiting.member->deadline >= cutoff) continue;
    metrics_.count(Counter::kShed);
    outcomes_.answer(waiting.member->id, core::failure(core::LoadShedder::kReason));
  }
  drop_answered();
}

Task<Nothing> ConflictResolver::close_group(Instant began, const core::KeyIndices& keys) {
  const core::GroupLimits limits{std::min(tuning_.max_group_members, core::kMaxFrameRecords),
                                 tuning_.max_group_bytes};
  core::LoadShedder::Round round{.began = services_.timers.now()};
  std::optional<core::Group> group;
  const auto close = [&] { group = resolver_.close_group(log_.knowledge(), limits, keys); };
  co_await services_.offloader.run(resolver_.work_ready(), close);
  if (!group) co_return Nothing{};

  for (const core::Accepted& accepted : group->accepted)
    round.earliest_deadline = std::min(round.earliest_deadline, accepted.member->deadline);
  rounds_.push_back(round);
  const Instant now = services_.timers.now();
  metrics_.count_batch(&Statistics::resolver, began - std::exchange(waiting_since_, now),
                       now - began);
  services_.peers.builder(
      Resolved{generation_, std::make_shared<const core::Group>(*std::move(group)), now});
  co_return Nothing{};
}

void ConflictResolver::report_finished() {
  const auto [never_held, ever_held] = resolver_.backlog();
  if (never_held == unreported_ && ever_held == reported_held_) return;
  services_.peers.writer(Finished{.commits = unreported_ - never_held, .held = ever_held});
  unreported_ = never_held;
  reported_held_ = ever_held;
}

}  // namespace tiltyard::actors
