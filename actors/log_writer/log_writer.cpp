#include "actors/log_writer/log_writer.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "core/base/invariant.h"
#include "core/base/uuid.h"
#include "core/table/upkeep_settings.h"
#include "io/table/put_effects.h"
#include "io/table/scan_effects.h"

namespace tiltyard::actors {
namespace {

namespace effect = core::effect;

core::Publisher::Settings publisher_settings(const TableOptions& options, const Tuning& tuning) {
  return {.schedule = {.interval = options.publish_interval,
                       .max_yield = options.max_yield,
                       .attempts_listed = tuning.attempts_listed},
          .sync = options.sync,
          .check_files = options.check_files,
          .max_head_age = tuning.max_head_age,
          .max_held_records = 4 * tuning.archive_records};
}

/// A table that has no upkeep to do does not pay for a message with each version.
bool concerns_upkeep(const core::Candidate& candidate) {
  const auto wakes_it = [](const core::PreparedCommitPtr& member) {
    return member->writes_rows() || !member->restore_lease.empty();
  };
  return candidate.has_version() &&
         (candidate.head.state->header.config().contains(core::kUpkeepKey) ||
          std::ranges::any_of(candidate.members, wakes_it));
}

}  // namespace

struct LogWriter::Performer {
  // The store.

  void operator()(effect::WriteFiles& it) const { self.version_files_.write(std::move(it)); }
  void operator()(effect::Discard& it) const { self.version_files_.discard(std::move(it)); }
  void operator()(effect::WriteHint& it) const { self.version_files_.hint(it.version); }
  void operator()(effect::ScanHead& it) const {
    std::string uuid = it.known.identity.empty() ? core::uuid_from(random_seed(self.entropy_)) : "";
    request(io::perform(self.scan_tools_, std::move(it), std::move(uuid)));
  }
  void operator()(effect::ReadChain& it) const {
    request(io::perform(self.scan_tools_, std::move(it)));
  }
  /// `PutManifest`, `ListVersions`, `SyncHead`, `SyncManifest`, `Withdraw` and `ListAttempts`.
  template <class Request>
  void operator()(Request& it) const {
    request(io::perform(self.services_.files, std::move(it)));
  }

  // Callers.

  void operator()(effect::MarkSent& it) const {
    const bool marked = self.outcomes_.mark_sent(it.candidate->receipts);
    if (marked) self.shared_.in_doubt.set(it.candidate->frame);
    // It goes first, so that nothing comes between marking the members and putting their manifest.
    self.events_.emplace_front(core::event::MarkedSent{marked});
  }
  void operator()(effect::MarkUnsent& it) const {
    self.outcomes_.mark_unsent(it.candidate->receipts);
  }
  void operator()(effect::ClearDoubt& /*it*/) const { self.shared_.in_doubt.clear(); }
  void operator()(effect::Acknowledge& it) const { self.acknowledge(it.candidate); }
  void operator()(effect::Answer& it) const {
    for (auto& [id, outcome] : it.replies) self.outcomes_.answer(id, std::move(outcome));
  }
  void operator()(effect::AnswerRefreshes& it) const {
    INVARIANT(it.count <= self.refreshes_.size());
    if (it.status.ok()) self.shared_.admission.open();
    for (; it.count > 0; --it.count, self.refreshes_.pop_front())
      self.refreshes_.front()->complete(it.status);
  }
  void operator()(effect::FailTable& it) const {
    self.log_(Severity::kError, std::string(it.reason.message()));
    self.shared_.in_doubt.make_final();
    self.shared_.admission.fail(std::move(it.reason));
  }
  void operator()(effect::FinishClosing& /*it*/) const { self.closes_wait_for_files_ = true; }
  void operator()(effect::AbandonClosing& it) const {
    if (const auto close = self.closes_.extract(it.id)) close.mapped()->complete(absl::OkStatus());
  }

  // The other actors.

  void operator()(effect::Rewind& it) const {
    // The writer hears first, so that it knows of any head that a caller can have seen.
    self.services_.peers.writer(Rewind{.generation = it.generation, .head = it.head});
    self.shared_.head.set(it.head);
    self.services_.peers.resolver(std::move(it));
  }
  void operator()(effect::Archive& it) const { self.services_.peers.archiver(std::move(it)); }
  void operator()(effect::FlushArchive& it) const { self.services_.peers.archiver(it); }

  // The clock and the metrics.

  void operator()(effect::WakeAt& it) const {
    self.services_.timers.at(it.time, [&self = self] { self.receive(core::event::Timer{}); });
  }
  void operator()(effect::Count& it) const { self.shared_.metrics.count(it.counter); }
  void operator()(effect::RecordTimes& it) const {
    self.shared_.metrics.count_batch(&Statistics::log_writer, it.queued, it.working);
  }

  template <class Event>
  void request(Task<Event> task) const {
    self.requests_.push_back(self.report(std::move(task)));
  }

  LogWriter& self;
};

LogWriter::LogWriter(const ActorServices& services, const Environment& environment,
                     SharedState& shared)
    : services_(services),
      shared_(shared),
      log_(environment.log),
      entropy_(*environment.entropy),
      archive_(services.files, environment.tuning.archive, io::Archive::OnTrim::kGoOn),
      scan_tools_{services.files, archive_, environment.tuning.versions_read_at_once},
      publisher_(publisher_settings(environment.options, environment.tuning)),
      staged_files_(services.files, services.timers, environment.options),
      version_files_(services.files, services.timers, shared.metrics) {}

void LogWriter::receive(Prepared message) {
  outcomes_.add(message.outcomes);
  staged_files_.begin(std::move(message));
}

void LogWriter::receive(Refresh message) {
  refreshes_.push_back(std::move(message.done));
  receive(core::event::RefreshAsked{});
}

void LogWriter::receive(Close message) {
  closes_.emplace(++closes_asked_, std::move(message.done));
  receive(core::event::CloseAsked{closes_asked_, message.deadline});
}

void LogWriter::advance() {
  staged_files_.advance(outcomes_);
  while (true) {
    if (auto written = version_files_.take_written(staged_files_)) receive(*std::move(written));
    if (events_.empty()) break;
    core::Event event = std::move(events_.front());
    events_.pop_front();
    for (core::Effect& effect : publisher_.step(std::move(event), services_.timers.now()))
      std::visit(Performer{*this}, effect);
  }
  io::forget_done(requests_);
  if (version_files_.is_idle() && closes_wait_for_files_) answer_closes();
}

template <class Event>
Task<Nothing> LogWriter::report(Task<Event> request) {
  Event event = co_await request;
  receive(std::move(event));
  co_return Nothing{};
}

void LogWriter::acknowledge(const core::CandidatePtr& candidate) {
  services_.peers.writer(Published{candidate});
  services_.peers.resolver(Published{candidate});
  if (candidate->has_version()) {
    shared_.head.set(candidate->head);
    const std::size_t bytes = core::size_of(candidate->manifest);
    shared_.metrics.count_version(candidate->receipts.size(), bytes);
    if (auto warning = write_rate_.add(bytes, services_.timers.now()))
      log_(Severity::kWarning, *std::move(warning));
  }
  if (concerns_upkeep(*candidate)) services_.peers.upkeep(Published{candidate});
  for (const auto* answers : {&candidate->receipts, &candidate->replies}) {
    for (const auto& [id, outcome] : *answers) {
      if (outcome.duplicate) shared_.metrics.count(Counter::kDuplicate);
      if (outcome.crossed_compaction) shared_.metrics.count(Counter::kCrossedCompaction);
      for (const std::string& warning : outcome.warnings) log_(Severity::kWarning, warning);
      outcomes_.answer(id, outcome);
    }
  }
}

void LogWriter::answer_closes() {
  closes_wait_for_files_ = false;
  for (const auto& [id, done] : std::exchange(closes_, {})) done->complete(absl::OkStatus());
}

}  // namespace tiltyard::actors
