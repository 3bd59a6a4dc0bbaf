#include "io/store/s3/http_loop.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include <curl/curl.h>
#include <pthread.h>

#include "io/store/s3/transfer.h"

namespace tiltyard::io::s3 {
namespace {

HttpReply cancelled_reply(int sends) {
  return {.failure = absl::CancelledError("storage is closed"), .sends = sends};
}

/// Writing to a closed connection must not end the host's process.
void block_broken_pipes() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

absl::StatusOr<std::shared_ptr<HttpLoop>> HttpLoop::start() {
  static const bool is_ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  CURLM* multi = is_ready ? curl_multi_init() : nullptr;
  if (multi == nullptr) return absl::ResourceExhaustedError("libcurl cannot start");
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{kMaxBulkTransfers + kMaxOtherTransfers});
  return std::make_shared<HttpLoop>(multi);
}

HttpLoop::HttpLoop(void* multi) : multi_(multi), thread_([this] { run(); }) {}

void HttpLoop::send(HttpRequest request, std::function<void(HttpReply)> done) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    done(cancelled_reply(0));
    return;
  }
  Lane& lane = lanes_[request.is_bulk ? 1 : 0];
  lane.queue.push_back({std::move(request), std::move(done)});
  if (lane.queue.size() == 1) wake();
}

void HttpLoop::after(std::chrono::nanoseconds delay, std::function<void()> action) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    action();
    return;
  }
  timers_.emplace(std::chrono::steady_clock::now() + delay, std::move(action));
  wake();
}

void HttpLoop::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(stopped_, true)) return;
    wake();
  }
  thread_.join();
}

// The caller must hold the mutex, since the multi handle is destroyed soon after `stopped_` is set.
void HttpLoop::wake() { curl_multi_wakeup(multi_); }

bool HttpLoop::is_stopped() {
  const std::scoped_lock lock(mutex_);
  return stopped_;
}

void HttpLoop::run() {
  pthread_setname_np(pthread_self(), "tiltyard-http");
  block_broken_pipes();
  while (!is_stopped()) {
    int running = 0;
    curl_multi_perform(multi_, &running);
    finish_transfers();
    run_due_timers();
    for (Lane& lane : lanes_) admit(lane);
    // This returns early for libcurl's own timers, such as that of a transfer just added.
    curl_multi_poll(multi_, nullptr, 0, milliseconds_to_sleep(), nullptr);
  }
  cancel_everything();
  curl_multi_cleanup(multi_);
}

void HttpLoop::run_due_timers() {
  const Time now = std::chrono::steady_clock::now();
  while (true) {
    std::unique_lock lock(mutex_);
    if (timers_.empty() || timers_.begin()->first > now) return;
    const auto timer = timers_.extract(timers_.begin());
    lock.unlock();
    timer.mapped()();
  }
}

void HttpLoop::admit(Lane& lane) {
  while (lane.active < lane.capacity) {
    std::unique_lock lock(mutex_);
    if (lane.queue.empty()) return;
    Job job = std::move(lane.queue.front());
    lane.queue.pop_front();
    lock.unlock();
    const auto transfer = std::make_shared<Transfer>(std::move(job.request));
    if (transfer->handle() == nullptr ||
        curl_multi_add_handle(multi_, transfer->handle()) != CURLM_OK) {
      job.done(transfer->finish(CURLE_FAILED_INIT));
      continue;
    }
    ++lane.active;
    active_[transfer->handle()] = {transfer, std::move(job.done), &lane};
  }
}

void HttpLoop::finish_transfers() {
  int remaining = 0;
  while (const CURLMsg* message = curl_multi_info_read(multi_, &remaining)) {
    if (message->msg != CURLMSG_DONE) continue;
    const auto node = active_.extract(message->easy_handle);
    const Active& active = node.mapped();
    HttpReply reply = active.transfer->finish(message->data.result);
    curl_multi_remove_handle(multi_, node.key());
    --active.lane->active;
    active.done(std::move(reply));
  }
}

int HttpLoop::milliseconds_to_sleep() {
  using std::chrono::milliseconds;
  constexpr milliseconds kLongest = std::chrono::hours(1);
  const std::scoped_lock lock(mutex_);
  const milliseconds until_timer =
      timers_.empty() ? kLongest
                      : std::chrono::ceil<milliseconds>(timers_.begin()->first -
                                                        std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp(until_timer, milliseconds(0), kLongest).count());
}

// Nobody else touches the queues or the timers once `stopped_` is set.
void HttpLoop::cancel_everything() {
  for (const auto& [handle, active] : std::exchange(active_, {})) {
    const int sends = active.transfer->finish(CURLE_ABORTED_BY_CALLBACK).sends;
    curl_multi_remove_handle(multi_, handle);
    active.done(cancelled_reply(sends));
  }
  for (Lane& lane : lanes_) {
    for (const Job& job : std::exchange(lane.queue, {})) job.done(cancelled_reply(0));
  }
  for (const auto& [time, action] : std::exchange(timers_, {})) action();
}

}  // namespace tiltyard::io::s3
