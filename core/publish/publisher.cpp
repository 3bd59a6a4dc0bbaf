#include "core/publish/publisher.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/publish/lineage.h"

namespace tiltyard::core {
namespace {

absl::Status unreadable_head(std::uint64_t version, const std::string& path) {
  return incompatible(
      "version %d names %s, which is missing, so Lance cannot read the table. Put that file back, "
      "or restore or overwrite the table. If the table was being removed, finish that with "
      "`tiltyard drop`",
      version, path);
}

}  // namespace

void Publisher::start_next() {
  if (refreshes_.waiting > 0 && (queue_.empty() || !refreshes_.went_last)) {
    refresh();
  } else if (!queue_.empty()) {
    begin_turn();
  } else {
    INVARIANT(close_waiting_);
    close_waiting_ = false;
    state_ = State::kClosing;
    outbox_.emit(effect::FlushArchive{});
  }
}

void Publisher::refresh() {
  refreshes_.went_last = true;
  const std::size_t count = std::exchange(refreshes_.waiting, 0);
  if (!failure_.ok()) {
    outbox_.emit(effect::AnswerRefreshes{count, failure_});
    return;
  }
  refreshes_.scanning = count;
  scan_head(State::kRefreshing, {.known = known_});
}

void Publisher::scan_head(State state, effect::ScanHead effect) {
  state_ = state;
  scan_began_ = outbox_.now;
  outbox_.emit(std::move(effect));
}

/// A candidate that is pacing or yielding comes here again after each event.
void Publisher::begin_turn() {
  const Candidate& candidate = *queue_.front().candidate;
  INVARIANT(candidate.base.state->version() == known_.head.state->version());
  if (!turn_) turn_ = Turn{.began = outbox_.now, .queued = outbox_.now - queue_.front().sent};
  if (!failure_.ok()) {
    fail(*queue_.front().candidate, failure_);
    return;
  }
  // Even a candidate with only refusals waits for this, since it may refuse a second submission of
  // a transaction that is about to land.
  if (put_) {
    state_ = State::kSettlingDoubt;
    put_->start(outbox_);
    return;
  }
  // Refusals make no version, so no put will show that they were judged on a stale head.
  bool must_scan = !candidate.judged_on_fresh_head;
  if (candidate.has_version()) {
    if (const absl::Status room = backlog_.check_room(); !room.ok()) {
      fail(*queue_.front().candidate, room);
      return;
    }
    using enum PutSchedule::Advice;
    if (const auto advice = schedule_.advise(outbox_); advice != kPut) {
      state_ = advice == kWaitForInterval ? State::kPacing : State::kYielding;
      if (advice == kScanForRival || refreshes_.waiting > 0) refresh();
      return;
    }
    // The longer the head has gone unseen, the likelier that cleanup has freed the next name.
    must_scan =
        outbox_.now - head_confirmed_at_ >= settings_.max_head_age || known_.identity.empty();
  }
  if (must_scan) {
    scan_head(State::kScanning, {.known = known_, .creates_identity = candidate.has_version()});
  } else {
    sync_head(State::kSyncingHead);
  }
}

void Publisher::sync_head(State state) {
  state_ = state;
  if (known_.is_durable || !settings_.sync) {
    on(event::HeadSynced{});
  } else {
    outbox_.emit(effect::SyncHead{known_});
  }
}

void Publisher::write_files(const CandidatePtr& candidate) {
  effect::WriteFiles effect{.candidate = candidate};
  if (candidate->has_version()) effect.head_files = own_files_of(known_.head);
  if (candidate->has_version() && settings_.check_files) {
    effect.inherited_files = inherited_files(*known_.head.state, *candidate->head.state,
                                             known_.has_holes ? Sample::kWide : Sample::kEnds);
  }
  outbox_.emit(std::move(effect));
}

void Publisher::await_files() {
  INVARIANT(known_.is_durable);
  state_ = State::kAwaitingFiles;
  const auto& [candidate, sent, files] = queue_.front();
  if (!files) return;

  const auto is_news = [this](const auto& fault) { return fault.found_at > head_confirmed_at_; };
  if (!files->status.ok()) {
    fail(*queue_.front().candidate, files->status);
  } else if (std::ranges::any_of(files->faults, is_news) ||
             (files->missing && is_news(*files->missing))) {
    // A staged file may be gone because another coordinator committed its transaction, and cleanup
    // has since removed it. The right answer is then the first receipt, which a scan leads to. A
    // scan also tells whether the head's files went by cleanup, or with the table.
    scan_head(State::kScanning, {.known = known_});
  } else if (files->missing && !files->missing->inherited.empty()) {
    fail(*queue_.front().candidate,
         unreadable_head(known_.head.version(), files->missing->inherited));
  } else if (files->missing && !std::exchange(known_.has_holes, true)) {
    // A head that lacks its own files may be a put that landed late, in a table that has been
    // replaced. Building the candidate again has a wider sample looked for.
    rewind();
  } else if (!files->faults.empty()) {
    effect::Answer answer;
    for (const StagedFileFault& fault : files->faults) answer.replies.push_back(fault.refusal);
    outbox_.emit(std::move(answer));
    outbox_.count(Counter::kGroupExpired);
    rewind();
  } else if (candidate->has_version()) {
    state_ = State::kMarkingSent;
    outbox_.emit(effect::MarkSent{candidate});
  } else {
    INVARIANT(candidate->receipts.empty());
    outbox_.emit(effect::Acknowledge{candidate});
    queue_.pop_front();
    end_turn();
  }
}

void Publisher::put_progressed() {
  const bool in_doubt = put_.value().state() == ManifestPut::State::kInDoubt;
  if (!in_doubt && put_->state() != ManifestPut::State::kSettled) return;
  const PutResult result = put_->result();
  if (state_ == State::kSettlingDoubt) {
    settle_doubt(result);
  } else if (result.verdict == PutVerdict::kUnknown && !result.error.ok()) {
    abandon_put(result.error);
  } else if (in_doubt) {
    outbox_.count(Counter::kPutUnsettled);
    const std::string cause(result.error.message());
    outbox_.emit(effect::Answer{
        with_outcome(put_->candidate()->receipts,
                     doubt("it cannot be told whether its manifest was written: " + cause))});
    rewind();
  } else {
    conclude(result);
  }
}

void Publisher::settle_doubt(const PutResult& result) {
  if (!result.error.ok()) {
    fail(*queue_.front().candidate, result.error);
    return;
  }
  if (result.verdict == PutVerdict::kLost)
    outbox_.emit(effect::Discard{.candidate = put_.value().candidate(), .may_be_stray = true});
  // Its callers have their answers, so if it landed it is followed like any other writer's version.
  scan_head(State::kScanning, {.known = known_});
}

void Publisher::conclude(const PutResult& result) {
  const CandidatePtr candidate = put_.value().candidate();
  outbox_.emit(effect::ClearDoubt{});
  if (result.error.ok()) head_confirmed_at_ = result.listed_at;

  if (result.verdict == PutVerdict::kCommitted) {
    known_.advance(candidate->head, result.tag);
    schedule_.published(outbox_.now);
    outbox_.emit(effect::WriteHint{(result.scan ? result.scan->head : candidate->head).version()});
    if (candidate->head.tip.epoch() == candidate->base.tip.epoch()) {
      acknowledge();
      return;
    }
    // If cleanup and a Restore removed the only trace of an epoch, it would be issued again.
    state_ = State::kArchivingEpoch;
    backlog_.add(candidate->frame, known_, outbox_);
    outbox_.emit(effect::FlushArchive{});
    return;
  }

  if (result.verdict == PutVerdict::kUnknown) {
    outbox_.count(Counter::kPutUnsettled);
    const Outcome unknown =
        doubt(absl::StrFormat("cleanup has removed what would tell whether it landed as version %d",
                              candidate->head.version()));
    outbox_.emit(effect::Answer{with_outcome(candidate->receipts, unknown)});
  } else {
    outbox_.emit(effect::MarkUnsent{candidate});
    outbox_.emit(effect::Discard{.candidate = candidate, .may_be_stray = put_->may_have_landed()});
  }
  put_.reset();
  if (result.scan) {
    outbox_.count(Counter::kLostRace);
    schedule_.lost_race();
    follow(*result.scan, Freshness::kFresh);
  } else {
    fail(*candidate, result.error);
  }
}

void Publisher::acknowledge() {
  const ManifestPut put = std::exchange(put_, std::nullopt).value();
  const CandidatePtr& candidate = put.candidate();
  INVARIANT(put.result().verdict == PutVerdict::kCommitted);
  INVARIANT(known_.head.state == candidate->head.state && known_.is_durable);
  outbox_.emit(effect::Acknowledge{candidate});
  if (state_ != State::kArchivingEpoch) backlog_.add(candidate->frame, known_, outbox_);

  const std::optional<HeadScan>& scan = put.result().scan;
  if (!scan || scan->head.version() == known_.head.version()) {
    end_turn();
  } else {
    follow(*scan, Freshness::kMayBeStale);
  }
}

/// Its files stay, and its uuids stay in doubt, since it may be part of a table that lives on
/// elsewhere.
void Publisher::abandon_put(const absl::Status& replaced) {
  INVARIANT(is_table_replaced(replaced));
  fail_table_if_replaced(replaced);
  outbox_.count(Counter::kPutUnsettled);
  Outcome unknown =
      doubt("its manifest may have been written, but " + std::string(replaced.message()));
  unknown.retryable = false;
  outbox_.emit(effect::Answer{with_outcome(put_.value().candidate()->receipts, unknown)});
  rewind();
}

void Publisher::fail(const Candidate& candidate, const absl::Status& reason) {
  INVARIANT(!reason.ok());
  fail_table_if_replaced(reason);
  Outcome failed = failure(std::string(reason.message()));
  failed.retryable =
      failure_.ok() && !absl::IsFailedPrecondition(reason) && !absl::IsUnimplemented(reason);
  // If the candidate has a version, only its members fail. Its replies may rest on those members,
  // so they are judged again after the rewind. If it has only replies, those fail: otherwise they
  // would come straight back, and meet the same error for ever.
  outbox_.emit(effect::Answer{
      with_outcome(candidate.has_version() ? candidate.receipts : candidate.replies, failed)});
  rewind();
}

void Publisher::follow(HeadScan scan, Freshness freshness) {
  const std::uint64_t known_end = known_.head.tip.next_offset();
  std::erase_if(scan.frames,
                [known_end](const FramePtr& frame) { return frame->first_offset < known_end; });
  backlog_.hold(scan.frames);
  schedule_.rival_published(scan);
  known_.follow(scan);
  if (put_) {
    // The name of the put in doubt is taken, so from now on it could only land as a stray.
    INVARIANT(put_->candidate()->head.version() <= known_.head.version());
    put_.reset();
    outbox_.emit(effect::ClearDoubt{});
  }
  rewind({.freshness = freshness,
          .frames = std::move(scan.frames),
          .versions = std::move(scan.versions)});
}

void Publisher::rewind(effect::Rewind effect) {
  for (Queued& queued : std::exchange(queue_, {}))
    outbox_.emit(effect::Discard{.candidate = std::move(queued.candidate)});
  effect.generation = ++generation_;
  effect.head = known_.head;
  outbox_.emit(std::move(effect));
  schedule_.rewound();
  end_turn();
}

void Publisher::end_turn() {
  state_ = State::kIdle;
  if (const auto turn = std::exchange(turn_, std::nullopt)) {
    refreshes_.went_last = false;
    outbox_.emit(effect::RecordTimes{.queued = turn->queued, .working = outbox_.now - turn->began});
  }
}

void Publisher::fail_table_if_replaced(const absl::Status& status) {
  if (!failure_.ok() || !is_table_replaced(status)) return;
  failure_ = status;
  outbox_.emit(effect::FailTable{status});
}

}  // namespace tiltyard::core
