// `Feed`, `Table::feed` and `Table::find`.
#include "tiltyard/feed.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "api/feed_cache.h"
#include "api/log_tail.h"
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

/// A longer timeout could overflow the clock.
constexpr Duration kLongestFeedWait = std::chrono::years(100);

/// A listing that races with a commit and a cleanup can miss the latest version. So the table is
/// believed to be behind its reader only after this many looks.
constexpr int kLooksBeforeBehind = 4;

/// What a feed reads at once at first. It doubles with each read, so only a feed whose caller keeps
/// asking reads much.
constexpr std::size_t kLeastFeedReadBytes = 32 << 10;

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

/// It takes what it can from the table's tail. Whenever that does not plainly continue its own view
/// it looks for itself, so every error, and every verdict that the table was replaced, is its own.
class FeedReader {
 public:
  using Next = absl::StatusOr<std::optional<FeedEvent>>;

  FeedReader(const OpenTable& table, std::uint64_t offset)
      : simulated_(table.simulated),
        tail_(table.tail),
        cache_(tail_->cache()),
        loop_(simulated_),
        files_(table.store, loop_.post()),
        log_(files_),
        cursor_(offset),
        seen_(table.pipeline->head()->version()),
        replaced_(check_not_replaced(table)) {}
  FeedReader(const FeedReader&) = delete;
  FeedReader(FeedReader&&) = delete;
  FeedReader& operator=(const FeedReader&) = delete;
  FeedReader& operator=(FeedReader&&) = delete;
  ~FeedReader() { tail_->cancel(this); }

  Next next(Duration timeout) {
    RETURN_IF_ERROR(replaced_);
    return noting_replacement(wait_for_next(std::min(timeout, kLongestFeedWait)));
  }

  Next next_or_notify(std::function<void()> ready) {
    RETURN_IF_ERROR(replaced_);
    Next event = noting_replacement(next_known());
    if (is_end(event)) RETURN_IF_ERROR(tail_->wait(this, {last_look_, head(), std::move(ready)}));
    return event;
  }

  std::uint64_t offset() const { return cursor_.offset(); }

 private:
  struct FrameAhead {
    std::uint64_t end_offset = 0;
    std::weak_ptr<const core::Frame> frame;
  };

  static bool is_end(const Next& event) { return event.ok() && !event->has_value(); }

  Version head() const { return log_.head().state->version(); }

  Next noting_replacement(Next event) {
    if (is_table_replaced(event.status())) replaced_ = event.status();
    return event;
  }

  Next wait_for_next(Duration timeout) {
    if (timeout <= Duration::zero()) {
      Next event = loop_.finish(next_in_view());
      if (!is_end(event)) return event;
      RETURN_IF_ERROR(look());
      return loop_.finish(next_in_view());
    }
    const io::Clock& clock = io::clock_of(simulated_);
    const Duration deadline = clock.steady() + timeout;
    const std::uint64_t looks_before = tail_->looks_begun();
    while (true) {
      Next event = next_known();
      if (!is_end(event)) return event;
      // Only a look that began after this call did can show that nothing came before the call.
      const bool is_late = clock.steady() >= deadline;
      if (is_late && last_look_ > looks_before) return event;

      const auto woken = std::make_shared<std::promise<void>>();
      const auto set = [woken] { woken->set_value(); };
      if (is_late) {
        RETURN_IF_ERROR(tail_->wait(this, {looks_before, std::nullopt, set}));
        io::future_of(*woken, simulated_).get();
      } else {
        RETURN_IF_ERROR(tail_->wait(this, {last_look_, head(), set}));
        if (!io::wait_until(simulated_, woken->get_future(), deadline)) tail_->cancel(this);
      }
    }
  }

  /// The next event as of the tail's last look.
  Next next_known() {
    Next event = loop_.finish(next_in_view());
    if (!is_end(event)) return event;
    const LogTail::Look shared = tail_->last_look();
    if (has_looked_ && shared.number <= last_look_) return event;
    if (has_looked_ && shared.log && log_.advance_to(*shared.log)) {
      last_look_ = shared.number;
    } else {
      RETURN_IF_ERROR(look());
    }
    return loop_.finish(next_in_view());
  }

  absl::Status look() {
    const auto check = [this](const core::Head& found) {
      if (!found.state->exists()) return absl::NotFoundError("there is no table");
      return cursor_.check_within(found.tip);
    };
    // This look stands for all that the tail began before it.
    last_look_ = tail_->looks_begun();
    absl::Status status = loop_.finish(advance_log(log_, seen_, check));
    has_looked_ = status.ok();
    log_.deduplicate([this](const auto& held) { return cache_->share(held); });
    return status;
  }

  /// The frame that holds `offset`, or else the next one. Null at the end of the view.
  io::Task<absl::StatusOr<core::FramePtr>> frame_at(std::uint64_t offset) {
    if (!ahead_.empty() && ahead_.front().end_offset <= offset) ahead_.pop_front();
    if (!ahead_.empty()) {
      if (const core::FramePtr kept = ahead_.front().frame.lock()) co_return cache_->share(kept);
      ahead_.clear();
      // Otherwise many feeds would keep pushing each other's frames out.
      read_bytes_ = kLeastFeedReadBytes;
    }
    CO_ASSIGN_OR_RETURN(auto frames, co_await log_.read(offset, read_bytes_));
    if (frames.empty()) co_return core::FramePtr();
    read_bytes_ = std::min(2 * read_bytes_, io::LogView::kBytesReadAtOnce);
    for (core::FramePtr& frame : frames) {
      frame = cache_->share(frame);
      ahead_.push_back({frame->end_offset(), frame});
    }
    co_return frames.front();
  }

  io::Task<Next> next_in_view() {
    const std::uint64_t offset = cursor_.offset();
    CO_ASSIGN_OR_RETURN(const core::FramePtr found, co_await frame_at(offset));
    if (!found) co_return cursor_.take_up_to(log_.head().tip, log_.head().version());

    const core::Frame& frame = *found;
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

  io::EventLoopPtr simulated_;
  std::shared_ptr<LogTail> tail_;
  std::shared_ptr<FeedCache> cache_;
  io::BlockingLoop loop_;
  io::Files files_;
  io::LogView log_;
  core::FeedCursor cursor_;
  std::deque<FrameAhead> ahead_;
  std::size_t read_bytes_ = kLeastFeedReadBytes;
  /// Whether its own last look succeeded.
  bool has_looked_ = false;
  /// The view is no older than this look of the tail's.
  std::uint64_t last_look_ = 0;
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

absl::StatusOr<std::optional<FeedEvent>> Feed::next_or_notify(std::function<void()> ready) {
  if (!ready) return core::invalid("next_or_notify needs a function to call");
  return reader_->next_or_notify(std::move(ready));
}

std::uint64_t Feed::offset() const { return reader_->offset(); }

Feed Table::feed(std::uint64_t from_offset) const {
  return Feed(std::make_unique<api::FeedReader>(*table_, from_offset));
}

absl::StatusOr<std::optional<LogEntry>> Table::find(std::string_view uuid) const {
  RETURN_IF_ERROR(api::check_not_replaced(*table_));
  return table_->block_on([uuid, seen = version()](const io::Files& files) {
    return api::find_entry(files, seen, std::string(uuid));
  });
}

}  // namespace tiltyard
