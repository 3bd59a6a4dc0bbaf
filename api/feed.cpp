// `Feed`, `Table::feed` and `Table::find`.
#include "tiltyard/feed.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <thread>
#include <utility>

#include "api/open_table.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/log/feed_cursor.h"
#include "io/async/block_on.h"
#include "io/table/archive/changes.h"
#include "io/table/log_view.h"
#include "tiltyard/table.h"

namespace tiltyard {
namespace api {
namespace {

/// A feed polls at the end of the log. Its pause doubles, from the shortest to the longest.
constexpr Duration kShortestFeedPause = std::chrono::milliseconds(1);
constexpr Duration kLongestFeedPause = std::chrono::milliseconds(100);

/// A listing that races with a commit and a cleanup can miss the latest version. So the table is
/// believed to be behind its reader only after this many looks.
constexpr int kLooksBeforeBehind = 4;

/// Moves `log` on to the latest version. That must pass `check`, and be of the table whose version
/// `seen` the handle has.
io::Task<absl::Status> advance_log(io::LogView& log, Version seen,
                                   std::function<absl::Status(const core::Head&)> check) {
  for (int looks = 1;; ++looks) {
    CO_RETURN_IF_ERROR(co_await log.advance());
    const Version head = log.head().state->version();
    const bool same_table = head.number > seen.number || head == seen;
    const absl::Status status = same_table ? check(log.head()) : core::table_replaced();
    if (status.ok() || looks == kLooksBeforeBehind) co_return status;
  }
}

/// The pipeline's error, if that is because the table was replaced.
absl::Status check_not_replaced(const OpenTable& table) {
  const absl::Status health = table.pipeline->health();
  return is_table_replaced(health) ? health : absl::OkStatus();
}

io::Task<absl::StatusOr<std::optional<LogEntry>>> find_entry(const io::Files& files, Version seen,
                                                             std::string uuid) {
  io::LogView log(files);
  const auto any_head = [](const core::Head& /*head*/) { return absl::OkStatus(); };
  CO_RETURN_IF_ERROR(co_await advance_log(log, seen, any_head));
  CO_ASSIGN_OR_RETURN(const std::optional<io::LoggedRecord> found, co_await log.find(uuid));
  if (!found) co_return std::nullopt;
  CO_ASSIGN_OR_RETURN(const auto changes, co_await io::read_changes_if_kept(files, found->record));
  co_return core::log_entry(found->offset, found->epoch, found->record,
                            changes.value_or(pb::AppliedChanges()));
}

}  // namespace

class FeedReader {
 public:
  FeedReader(const OpenTable& table, std::uint64_t offset)
      : files_(table.store, loop_.post()),
        log_(files_),
        cursor_(offset),
        seen_(table.pipeline->head()->version()),
        replaced_(check_not_replaced(table)) {}

  absl::StatusOr<std::optional<FeedEvent>> next(Duration timeout) {
    RETURN_IF_ERROR(replaced_);
    auto event = wait_for_next(timeout);
    if (is_table_replaced(event.status())) replaced_ = event.status();
    return event;
  }

  std::uint64_t offset() const { return cursor_.offset(); }

 private:
  absl::StatusOr<std::optional<FeedEvent>> wait_for_next(Duration timeout) {
    const auto check = [this](const core::Head& head) {
      if (!head.state->exists()) return absl::NotFoundError("there is no table");
      return cursor_.check_within(head.tip);
    };
    const auto start = std::chrono::steady_clock::now();
    auto event = loop_.finish(next_in_view());
    for (Duration pause{0}; event.ok() && !event->has_value();) {
      const Duration waited = std::chrono::steady_clock::now() - start;
      if (pause > Duration::zero()) {
        if (waited >= timeout) break;
        std::this_thread::sleep_for(std::min(pause, timeout - waited));
      }
      pause = std::clamp(2 * pause, kShortestFeedPause, kLongestFeedPause);
      RETURN_IF_ERROR(loop_.finish(advance_log(log_, seen_, check)));
      event = loop_.finish(next_in_view());
    }
    return event;
  }

  io::Task<absl::StatusOr<std::optional<FeedEvent>>> next_in_view() {
    const std::uint64_t offset = cursor_.offset();
    if (!frames_.empty() && frames_.front()->end_offset() <= offset) frames_.pop_front();
    if (frames_.empty()) {
      CO_ASSIGN_OR_RETURN(const auto frames, co_await log_.read(offset));
      frames_.assign(frames.begin(), frames.end());
    }
    if (frames_.empty()) co_return cursor_.take_up_to(log_.head().tip, log_.head().version());

    const core::Frame& frame = *frames_.front();
    CO_RETURN_IF_ERROR(cursor_.check_continues(frame));
    if (auto event = cursor_.take_up_to(frame)) co_return event;
    const pb::LogRecord& record = frame.records[offset - frame.first_offset];
    CO_ASSIGN_OR_RETURN(const auto changes, co_await io::read_changes_if_kept(files_, record));
    FeedEvent event = LogGap{offset, offset + 1};
    if (changes) {
      CO_ASSIGN_OR_RETURN(event, core::log_entry(offset, frame.epoch, record, *changes));
    }
    cursor_.pass_entry(frame);
    co_return event;
  }

  io::BlockingLoop loop_;
  io::Files files_;
  io::LogView log_;
  core::FeedCursor cursor_;
  std::deque<core::FramePtr> frames_;
  /// The handle's version when the feed was made.
  Version seen_;
  /// Once set, it is the answer for good.
  absl::Status replaced_;
};

}  // namespace api

Feed::Feed(std::unique_ptr<api::FeedReader> reader) : reader_(std::move(reader)) {}
Feed::Feed(Feed&& other) noexcept = default;
Feed& Feed::operator=(Feed&& other) noexcept = default;
Feed::~Feed() = default;

absl::StatusOr<std::optional<FeedEvent>> Feed::next(Duration timeout) {
  return reader_->next(timeout);
}

std::uint64_t Feed::offset() const { return reader_->offset(); }

Feed Table::feed(std::uint64_t from_offset) const {
  return Feed(std::make_unique<api::FeedReader>(*table_, from_offset));
}

absl::StatusOr<std::optional<LogEntry>> Table::find(std::string_view uuid) const {
  RETURN_IF_ERROR(api::check_not_replaced(*table_));
  return io::block_on(table_->store, [uuid, seen = version()](const io::Files& files) {
    return api::find_entry(files, seen, std::string(uuid));
  });
}

}  // namespace tiltyard
