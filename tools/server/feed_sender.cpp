#include "tools/server/feed_sender.h"

#include <string>
#include <utility>

#include "core/base/status.h"
#include "tools/server/messages.h"

namespace tiltyard::server {
namespace {

constexpr std::size_t kFeedBatchBytes = 32 << 10;

}  // namespace

io::Task<absl::Status> FeedSender::send(const TablePin& pin) {
  const Health::Subscription subscription(health_, call_);
  Feed feed = pin->table.feed(request_.from_offset);
  // Feeds that catch up must not keep the table's other calls waiting. No table has this name.
  const std::string lane = "feeds of " + pin->name;
  const auto read = [&] { return read_batch(feed); };
  while (!call_.is_cancelled()) {
    CO_RETURN_IF_ERROR(health_.check_not_draining());
    const absl::StatusOr<bool> is_at_end = co_await tables_.run(call_, lane, read);
    for (Reply& reply : batch_) {
      has_sent_events_ = true;
      const bool more_follow = &reply != &batch_.back();
      const auto written = call_.write(std::move(reply), more_follow);
      co_await written;
    }
    batch_.clear();
    CO_RETURN_IF_ERROR(is_at_end.status());
    if (!*is_at_end) continue;
    if (!request_.follow) break;
    if (std::exchange(has_caught_up_, true)) {
      co_await call_.sleep();
      continue;
    }
    v1::FeedEvent caught_up;
    caught_up.set_next_offset(feed.offset());
    has_sent_events_ = true;
    const auto written = call_.write(call_.encode(caught_up));
    co_await written;
  }
  co_return absl::OkStatus();
}

absl::StatusOr<bool> FeedSender::read_batch(Feed& feed) {
  for (std::size_t bytes = 0; bytes < kFeedBatchBytes; bytes += batch_.back().bytes.Length()) {
    // The first end that it reports promises that nothing came before the call, as `next` does.
    ASSIGN_OR_RETURN(auto event, has_caught_up_ ? feed.next_or_notify(call_.waker()) : feed.next());
    if (!event) return true;
    ASSIGN_OR_RETURN(const auto message,
                     to_message(*std::move(event), feed.offset(), request_.bitmaps));
    batch_.push_back(call_.encode(message));
  }
  return false;
}

}  // namespace tiltyard::server
