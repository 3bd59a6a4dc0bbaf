// What each event means to the publisher. What it does next is in publisher.cpp.
#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/outcomes.h"
#include "core/publish/lineage.h"
#include "core/publish/publisher.h"

namespace tiltyard::core {
namespace {

/// Closing waits this long for the archive even when its grace is used up.
constexpr Duration kLeastTimeToArchive = std::chrono::seconds(1);

}  // namespace

/// The store's answers to a put's own effects.
template <class PutEvent>
void Publisher::on(PutEvent event) {
  INVARIANT(state_ == State::kPutting || state_ == State::kSettlingDoubt);
  put_.value().on(std::move(event), outbox_);
  put_progressed();
}

std::vector<Effect> Publisher::step(Event event, Instant now) {
  INVARIANT(now >= outbox_.now);
  outbox_.now = now;
  std::visit([this](auto& which) { on(std::move(which)); }, event);

  // Nothing is under way in these two states, and any event may have ended the reason to wait.
  if (state_ == State::kPacing || state_ == State::kYielding) state_ = State::kIdle;
  while (state_ == State::kIdle && (refreshes_.waiting > 0 || !queue_.empty() || close_waiting_))
    start_next();

  INVARIANT(state_ != State::kIdle || !turn_);
  INVARIANT(state_ == State::kRefreshing || refreshes_.scanning == 0);
  return std::exchange(outbox_.effects, {});
}

void Publisher::on(event::Built built) {
  INVARIANT(built.generation <= generation_);
  if (built.generation != generation_) return;
  schedule_.built(*built.candidate);
  // Its files are written while the candidate ahead of it is being put.
  if (failure_.ok()) write_files(built.candidate);
  queue_.push_back({.candidate = std::move(built.candidate), .sent = built.sent});
}

void Publisher::on(event::RefreshAsked /*asked*/) { ++refreshes_.waiting; }

void Publisher::on(event::Draining /*draining*/) { schedule_.drain(); }

void Publisher::on(event::CloseAsked asked) {
  close_waiting_ = true;
  if (asked.deadline == Instant::max()) return;
  const Instant deadline = std::max(asked.deadline, outbox_.now + kLeastTimeToArchive);
  close_deadlines_.emplace(deadline, asked.id);
  outbox_.emit(effect::WakeAt{deadline});
}

void Publisher::on(const event::Archived& archived) {
  backlog_.on(archived);
  fail_table_if_replaced(archived.status);
  if (!archived.answers_flush) return;

  if (state_ == State::kClosing) {
    // An error does not hold closing up. The frames are still in their manifests, where the next
    // coordinator finds them.
    if (!close_waiting_) outbox_.emit(effect::FinishClosing{});
    state_ = State::kIdle;
    return;
  }
  INVARIANT(state_ == State::kArchivingEpoch);
  // The archiver drops its frames if the table is replaced, so a flush after that proves nothing.
  if (const absl::Status status = failure_.ok() ? archived.status : failure_; !status.ok()) {
    const std::string cause(status.message());
    outbox_.emit(effect::Answer{with_outcome(put_.value().candidate()->receipts,
                                             doubt("the new epoch is not archived: " + cause))});
  }
  acknowledge();
}

void Publisher::on(event::Timer timer) {
  while (!close_deadlines_.empty() && close_deadlines_.begin()->first <= outbox_.now)
    outbox_.emit(
        effect::AbandonClosing{close_deadlines_.extract(close_deadlines_.begin()).mapped()});
  if (put_) put_->on(timer, outbox_);
}

void Publisher::on(event::FilesWritten written) {
  const auto queued = std::ranges::find(queue_, written.candidate, &Queued::candidate);
  if (queued == queue_.end()) return;  // A rewind has overtaken the event.
  INVARIANT(!queued->files);
  queued->files = std::move(written);
  if (state_ == State::kAwaitingFiles) await_files();
}

void Publisher::on(event::HeadScanned scanned) {
  INVARIANT(state_ == State::kRefreshing || state_ == State::kScanning);
  const bool for_turn = std::exchange(state_, State::kIdle) == State::kScanning;
  const absl::Status status = scanned.scan.status();
  fail_table_if_replaced(status);

  bool moved = false;
  if (status.ok()) {
    INVARIANT(known_.identity.empty() || known_.identity == scanned.identity);
    known_.identity = std::move(scanned.identity);
    head_confirmed_at_ = scan_began_;
    moved = scanned.scan->head.version() != known_.head.version();
    if (moved) {
      follow(*std::move(scanned.scan), for_turn ? Freshness::kFresh : Freshness::kMayBeStale);
    } else {
      known_.tag = std::move(scanned.scan->tag);
    }
  }

  if (!for_turn) {
    if (const std::size_t count = std::exchange(refreshes_.scanning, 0))
      outbox_.emit(effect::AnswerRefreshes{count, status});
    if (backlog_.held_records() > settings_.max_held_records) sync_head(State::kSyncingForArchive);
  } else if (!status.ok()) {
    fail(*queue_.front().candidate, status);
  } else if (put_) {
    // An earlier put was in doubt, and was just settled by finding a manifest under its name. This
    // scan should have found that version. It did not, so the listings disagree, and no put is
    // safe.
    fail(*queue_.front().candidate, absl::UnavailableError("the newest version is not listed"));
  } else if (!moved) {
    sync_head(State::kSyncingHead);
  }
}

void Publisher::on(const event::HeadSynced& synced) {
  INVARIANT(state_ == State::kSyncingHead || state_ == State::kSyncingForArchive);
  const bool for_turn = std::exchange(state_, State::kIdle) == State::kSyncingHead;
  if (synced.status.ok()) {
    known_.mark_durable();
    backlog_.release(known_, outbox_);
    if (for_turn) await_files();
  } else if (for_turn) {
    fail(*queue_.front().candidate, synced.status);
  }
}

void Publisher::on(event::MarkedSent marked) {
  INVARIANT(state_ == State::kMarkingSent);
  INVARIANT(!put_);
  if (!marked.all_were_waiting) {
    // That member's caller has been told that it was not applied, so this manifest must not land.
    outbox_.count(Counter::kGroupExpired);
    rewind();
    return;
  }
  state_ = State::kPutting;
  CandidatePtr candidate = std::move(queue_.front().candidate);
  std::vector<std::string> found_files;
  if (settings_.check_files)
    found_files = inherited_files(*known_.head.state, *candidate->head.state, Sample::kEnds);
  put_.emplace(std::move(candidate), known_, std::move(found_files));
  queue_.pop_front();
  schedule_.putting(*put_->candidate(), outbox_);
  put_->start(outbox_);
}

void Publisher::on(event::AttemptsListed listed) { schedule_.on(std::move(listed), outbox_); }

}  // namespace tiltyard::core
