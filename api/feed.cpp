// `Feed`, `Table::feed` and `Table::find`.
#include "tiltyard/feed.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "api/open_table.h"
#include "core/base/status.h"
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

io::Task<absl::StatusOr<LogEntry>> read_entry(const io::Files& files, std::uint64_t offset,
                                              std::uint64_t epoch, const pb::LogRecord& record) {
  CO_ASSIGN_OR_RETURN(const pb::AppliedChanges changes, co_await io::read_changes(files, record));
  co_return core::log_entry(offset, epoch, record, changes);
}

io::Task<absl::StatusOr<std::optional<LogEntry>>> find_entry(const io::Files& files,
                                                             std::string uuid) {
  io::LogView log(files);
  CO_RETURN_IF_ERROR(co_await log.advance());
  CO_ASSIGN_OR_RETURN(const std::optional<io::LoggedRecord> found, co_await log.find(uuid));
  if (!found) co_return std::nullopt;
  co_return co_await read_entry(files, found->offset, found->epoch, found->record);
}

}  // namespace

class FeedReader {
 public:
  FeedReader(std::shared_ptr<io::Store> store, std::uint64_t offset)
      : files_(std::move(store), loop_.post()), log_(files_), cursor_(offset) {}

  absl::StatusOr<std::optional<FeedEvent>> next(Duration timeout) {
    const auto start = std::chrono::steady_clock::now();
    auto event = loop_.finish(next_in_view());
    for (Duration pause{0}; event.ok() && !event->has_value();) {
      const Duration waited = std::chrono::steady_clock::now() - start;
      if (pause > Duration::zero()) {
        if (waited >= timeout) break;
        std::this_thread::sleep_for(std::min(pause, timeout - waited));
      }
      pause = std::clamp(2 * pause, kShortestFeedPause, kLongestFeedPause);
      RETURN_IF_ERROR(loop_.finish(log_.advance()));
      event = loop_.finish(next_in_view());
    }
    return event;
  }

  std::uint64_t offset() const { return cursor_.offset(); }

 private:
  io::Task<absl::StatusOr<std::optional<FeedEvent>>> next_in_view() {
    const std::uint64_t offset = cursor_.offset();
    if (!frames_.empty() && frames_.front()->end_offset() <= offset) frames_.pop_front();
    if (frames_.empty()) {
      CO_ASSIGN_OR_RETURN(const auto frames, co_await log_.read(offset));
      frames_.assign(frames.begin(), frames.end());
    }
    if (frames_.empty()) co_return cursor_.take_up_to(log_.head().tip, log_.head().version());

    const core::Frame& frame = *frames_.front();
    if (auto event = cursor_.take_up_to(frame)) co_return event;
    const pb::LogRecord& record = frame.records[offset - frame.first_offset];
    CO_ASSIGN_OR_RETURN(LogEntry entry, co_await read_entry(files_, offset, frame.epoch, record));
    cursor_.pass_entry();
    co_return FeedEvent(std::move(entry));
  }

  io::BlockingLoop loop_;
  io::Files files_;
  io::LogView log_;
  core::FeedCursor cursor_;
  std::deque<core::FramePtr> frames_;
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
  return Feed(std::make_unique<api::FeedReader>(table_->store, from_offset));
}

absl::StatusOr<std::optional<LogEntry>> Table::find(std::string_view uuid) const {
  return io::block_on(table_->store, [uuid](const io::Files& files) {
    return api::find_entry(files, std::string(uuid));
  });
}

}  // namespace tiltyard
