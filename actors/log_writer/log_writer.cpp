#include "actors/log_writer/log_writer.h"

#include <algorithm>
#include <utility>

#include "core/base/outcomes.h"
#include "core/base/status.h"

namespace tiltyard::actors {
namespace {

/// How long closing waits for the archive, even when its grace is used up.
constexpr Duration kLeastTimeToArchive = std::chrono::seconds(1);

/// False, with none marked, if any has been answered: its caller was told that it is not applied.
bool mark_sent(const core::Candidate& candidate) {
  if (std::ranges::all_of(candidate.receipts,
                          [](const core::Reply& receipt) { return receipt.ticket->mark_sent(); }))
    return true;
  for (const core::Reply& receipt : candidate.receipts) receipt.ticket->mark_unsent();
  return false;
}

void answer_all(const std::vector<core::Reply>& callers, const Outcome& outcome) {
  for (const core::Reply& caller : callers) caller.ticket->answer(outcome);
}

}  // namespace

void LogWriter::receive(Built message) {
  if (message.generation != generation_) return;
  lookout_.built(*message.candidate);
  Task<absl::Status> files_written = write_files(message.candidate);
  outgoing_.push_back({std::move(message), std::move(files_written)});
}

void LogWriter::receive(Close message) {
  if (message.deadline != Instant::max()) {
    context_.after(std::max(message.deadline - context_.now(), kLeastTimeToArchive),
                   [done = message.done] { done->complete(absl::OkStatus()); });
  }
  closing_.push_back(std::move(message));
}

void LogWriter::advance() {
  keep_running(work_, [this] { return work(); });
  keep_running(hints_, [this] { return write_hints(); });
  file_gate_.advance();
  archiver_.advance();
  for (; !chores_.empty() && chores_.front().done(); chores_.pop_front()) chores_.front().rethrow();
}

Task<Nothing> LogWriter::work() {
  while (!refreshes_.empty() || !outgoing_.empty() || !closing_.empty()) {
    if (!refreshes_.empty()) co_await refresh();
    if (!outgoing_.empty()) {
      Outgoing next = std::move(outgoing_.front());
      outgoing_.pop_front();
      const Instant began = context_.now();
      const Duration queued = began - next.built.sent;
      co_await publish(std::move(next));
      context_.board->count_batch(&Statistics::log_writer, queued, context_.now() - began);
    } else if (!closing_.empty()) {
      co_await finish_closing();
    }
  }
  co_return Nothing{};
}

Task<Nothing> LogWriter::refresh() {
  const std::vector<Refresh> askers = std::exchange(refreshes_, {});
  absl::Status status = context_.board->health();
  if (status.ok()) status = note_if_fatal(co_await look(false, false));
  if (status.ok()) context_.board->set_head(tracker_.head());
  for (const Refresh& asker : askers) asker.done->complete(status);
  // One who only reads leaves archiving to those who write, until the frames would pile up.
  std::size_t records = 0;
  for (const core::FramePtr& frame : found_frames_) records += frame->records.size();
  if (records > 4 * context_.tuning().archive_records) (co_await secure_head()).IgnoreError();
  co_return Nothing{};
}

Task<Nothing> LogWriter::publish(Outgoing outgoing) {
  const core::CandidatePtr candidate = outgoing.built.candidate;
  absl::Status ready = note_if_fatal(co_await get_ready(*candidate));
  if (outgoing.built.generation == generation_ && ready.ok())
    ready = note_if_fatal(co_await await_files(outgoing));
  const bool current = outgoing.built.generation == generation_;

  if (current && ready.ok() && mark_sent(*candidate)) {
    INVARIANT(candidate->base.state->version() == tracker_.head().state->version());
    if (!candidate->has_version()) {
      answer(candidate);
      co_return Nothing{};
    }
    last_put_ = context_.now();
    context_.board->set_frame_on_its_way(candidate->frame);
    lookout_.putting(*candidate);
    Put put(context_, tracker_, candidate);
    absl::StatusOr<Settlement> settlement = co_await put.settle();
    if (settlement.ok()) co_return co_await conclude(std::move(put), *std::move(settlement));
    context_.board->count(Event::kPutUnsettled);
    answer_all(candidate->receipts,
               core::doubt("it cannot be told whether its manifest was written: " +
                               std::string(settlement.status().message()),
                           true));
    doubt_ = std::move(put);
    rewind();
    co_return Nothing{};
  }

  if (current && ready.ok()) context_.board->count(Event::kGroupExpired);
  if (current && !ready.ok()) fail(*candidate, ready);
  if (current) rewind();
  chores_.push_back(discard(std::move(outgoing)));
  co_return Nothing{};
}

Task<absl::Status> LogWriter::get_ready(const core::Candidate& candidate) {
  const Generation generation = generation_;
  co_await file_gate_.catch_up();
  CO_RETURN_IF_ERROR(context_.board->health());
  // Even a refusal has to wait for this, since it may be of a submission that is about to land.
  if (doubt_) CO_RETURN_IF_ERROR(co_await settle_doubt());
  if (generation != generation_) co_return absl::OkStatus();

  bool must_look = !candidate.judged_on_fresh_head;
  if (candidate.has_version()) {
    CO_RETURN_IF_ERROR(archiver_.check_backlog());
    const Instant now = context_.now();
    const Instant due = last_put_ ? *last_put_ + context_.options().publish_interval : now;
    if (due > now && !context_.board->closing()) co_await context_.sleep(due - now);
    if (lookout_.yield_until()) CO_RETURN_IF_ERROR(co_await yield_to_rival());
    if (generation != generation_) co_return absl::OkStatus();
    must_look = tracker_.is_idle() || tracker_.identity().empty();
  }
  if (must_look) CO_RETURN_IF_ERROR(co_await look(candidate.has_version(), true));
  if (generation != generation_) co_return absl::OkStatus();
  co_return co_await secure_head();
}

Task<absl::Status> LogWriter::yield_to_rival() {
  const Generation generation = generation_;
  const Instant began = context_.now();
  context_.board->count(Event::kYielded);
  while (const std::optional<Instant> end = lookout_.yield_until()) {
    if (context_.board->closing()) co_return absl::OkStatus();
    // The longer it has taken, the less often we look.
    const Instant now = context_.now();
    co_await context_.sleep(std::min(((now - began) / 8) + ((*end - began) / 1024), *end - now));
    co_await refresh();
    CO_RETURN_IF_ERROR(context_.board->health());
  }
  if (generation != generation_) co_return absl::OkStatus();
  context_.board->count(Event::kYieldedInVain);
  lookout_.yielded_in_vain(began);
  co_return absl::OkStatus();
}

Task<absl::Status> LogWriter::settle_doubt() {
  CO_ASSIGN_OR_RETURN(const Settlement settlement, co_await doubt_->settle());
  CO_RETURN_IF_ERROR(settlement.error);
  if (settlement.fate == core::PutVerdict::kLost)
    chores_.push_back(remove_leftovers(context_, doubt_->candidate(), true));
  // Its callers have their answers, so it is now a version like any other writer's.
  co_return co_await look(false, true);
}

Task<Nothing> LogWriter::conclude(Put put, Settlement settlement) {
  const core::CandidatePtr& candidate = put.candidate();
  context_.board->set_frame_on_its_way(nullptr);
  if (settlement.fate == core::PutVerdict::kCommitted) {
    tracker_.advance(candidate->head, std::move(settlement.tag));
    lookout_.published();
    context_.board->set_head(candidate->head);
    archiver_.add(candidate->frame);
    unhinted_version_ = (settlement.found ? settlement.found->head : candidate->head).version();
    if (candidate->head.tip.epoch() != candidate->base.tip.epoch()) {
      // Were cleanup and a Restore to take the only trace of an epoch, it would be issued again.
      const absl::Status archived = co_await archiver_.flush();
      if (!archived.ok())
        answer_all(
            candidate->receipts,
            core::doubt("the new epoch is not archived: " + std::string(archived.message()), true));
    }
    answer(candidate);
    if (settlement.found) follow(*std::move(settlement.found), false);
    co_return Nothing{};
  }

  if (settlement.fate == core::PutVerdict::kUnknown) {
    context_.board->count(Event::kPutUnsettled);
    answer_all(
        candidate->receipts,
        core::doubt(
            absl::StrFormat("cleanup has removed what would tell whether it landed as version %d",
                            candidate->head.version()),
            true));
  } else {
    for (const core::Reply& receipt : candidate->receipts) receipt.ticket->mark_unsent();
    chores_.push_back(remove_leftovers(context_, candidate, put.may_have_landed()));
  }
  if (settlement.found) {
    context_.board->count(Event::kLostRace);
    last_put_.reset();  // Waiting out the interval would only lose the next race too.
    follow(*std::move(settlement.found), true);
  } else {
    fail(*candidate, note_if_fatal(settlement.error));
    rewind();
  }
  co_return Nothing{};
}

Task<Nothing> LogWriter::finish_closing() {
  const std::vector<Close> askers = std::exchange(closing_, {});
  (co_await archiver_.flush()).IgnoreError();  // It has been logged.
  while (!chores_.empty()) {
    const Task<Nothing> chore = std::move(chores_.front());
    chores_.pop_front();
    co_await chore;
  }
  const Task<Nothing> hints = std::exchange(hints_, {});
  if (!hints.done()) co_await hints;
  for (const Close& asker : askers) asker.done->complete(absl::OkStatus());
  co_return Nothing{};
}

Task<absl::Status> LogWriter::look(bool claim_identity, bool for_oldest_group) {
  CO_ASSIGN_OR_RETURN(core::HeadScan found, co_await tracker_.look(claim_identity));
  follow(std::move(found), for_oldest_group);
  co_return absl::OkStatus();
}

void LogWriter::follow(core::HeadScan found, bool for_oldest_group) {
  if (found.head.version() == tracker_.head().version()) return;
  const std::uint64_t known_end = tracker_.head().tip.next_offset();
  std::erase_if(found.frames, [known_end](const core::FramePtr& frame) {
    return frame->first_offset < known_end;
  });
  found_frames_.insert(found_frames_.end(), found.frames.begin(), found.frames.end());
  lookout_.rival_published(found);
  tracker_.follow(found);
  context_.board->set_head(tracker_.head());
  doubt_.reset();  // Its name has been taken, so from now on it could only land as a stray.
  context_.board->set_frame_on_its_way(nullptr);
  rewind({.looked = for_oldest_group,
          .frames = std::move(found.frames),
          .versions = std::move(found.versions)});
}

void LogWriter::rewind(Rewind message) {
  for (Outgoing& outgoing : std::exchange(outgoing_, {}))
    chores_.push_back(discard(std::move(outgoing)));
  message.generation = ++generation_;
  message.head = tracker_.head();
  context_.peers.resolver(std::move(message));
}

Task<absl::Status> LogWriter::secure_head() {
  CO_RETURN_IF_ERROR(co_await tracker_.make_durable());
  for (core::FramePtr& frame : std::exchange(found_frames_, {})) archiver_.add(std::move(frame));
  co_return absl::OkStatus();
}

void LogWriter::answer(const core::CandidatePtr& candidate) {
  Board& board = *context_.board;
  if (candidate->has_version()) {
    const std::size_t bytes = core::size_of(candidate->manifest);
    board.count_version(candidate->receipts.size(), bytes);
    if (auto warning = write_rate_.add(bytes, context_.now()))
      context_.log(Severity::kWarning, *std::move(warning));
  }
  context_.peers.writer(Published{candidate});
  context_.peers.resolver(Published{candidate});
  for (const auto* answers : {&candidate->receipts, &candidate->replies}) {
    for (const auto& [ticket, outcome] : *answers) {
      if (outcome.duplicate) board.count(Event::kDuplicate);
      if (outcome.crossed_compaction) board.count(Event::kCrossedCompaction);
      for (const std::string& warning : outcome.warnings) context_.log(Severity::kWarning, warning);
      ticket->answer(outcome);
    }
  }
}

void LogWriter::fail(const core::Candidate& candidate, const absl::Status& reason) {
  Outcome failed = core::failure(std::string(reason.message()));
  failed.retryable = context_.board->health().ok();
  // Beside a version, the replies are judged again without it.
  answer_all(candidate.has_version() ? candidate.receipts : candidate.replies, failed);
}

absl::Status LogWriter::note_if_fatal(absl::Status status) {
  if (absl::IsFailedPrecondition(status) && context_.board->health().ok()) {
    context_.log(Severity::kError, std::string(status.message()));
    context_.board->fail(status);
  }
  return status;
}

Task<absl::Status> LogWriter::write_files(core::CandidatePtr candidate) const {
  if (!candidate->has_version()) co_return absl::OkStatus();
  CO_RETURN_IF_ERROR(context_.board->health());
  std::vector<io::File> files;
  for (const core::NewFile& file : candidate->files)
    files.push_back({file.path, io::one_piece(file.bytes)});
  const io::Pending<absl::Status> written = context_.files.write(std::move(files));
  // The manifest waits for the disk along with them.
  const io::File manifest{core::manifest_path(candidate->head.version(), candidate->base.naming),
                          candidate->manifest};
  context_.files.prepare(manifest);
  co_return co_await written;
}

Task<absl::Status> LogWriter::await_files(const Outgoing& outgoing) {
  CO_RETURN_IF_ERROR(co_await outgoing.files_written);
  const std::vector<core::Reply> refusals = co_await file_gate_.refusals(*outgoing.built.candidate);
  if (!file_gate_.predate_a_look(refusals)) {
    // A file may be gone because another coordinator committed it long ago.
    CO_RETURN_IF_ERROR(co_await look(false, true));
    file_gate_.note_look(refusals);
  }
  if (outgoing.built.generation != generation_) co_return absl::OkStatus();
  for (const auto& [ticket, outcome] : refusals) ticket->answer(outcome);
  co_return absl::OkStatus();
}

Task<Nothing> LogWriter::discard(Outgoing outgoing) const {
  if (!outgoing.built.candidate->has_version()) co_return Nothing{};
  if (!outgoing.files_written.done()) (co_await outgoing.files_written).IgnoreError();
  co_return co_await remove_leftovers(context_, outgoing.built.candidate, false);
}

Task<Nothing> LogWriter::write_hints() {
  // Lance 13 starts from the hint, and a stale one can make it commit a stray.
  while (const std::optional<std::uint64_t> version =
             std::exchange(unhinted_version_, std::nullopt)) {
    const io::File hint{core::kVersionHintPath,
                        io::one_piece(absl::StrFormat("{\"version\":%d}", *version))};
    (co_await context_.files.hint(hint)).IgnoreError();
  }
  co_return Nothing{};
}

}  // namespace tiltyard::actors
