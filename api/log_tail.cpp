#include "api/log_tail.h"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "tiltyard/errors.h"

namespace tiltyard::api {
namespace {

bool wakes(const LogTail::Look& look, const LogTail::Waiter& waiter) {
  return look.number > waiter.after_look && (!look.log || look.log->version() != waiter.head);
}

struct TailView {
  TailView(std::shared_ptr<io::Store> store, io::BlockingLoop& runner)
      : loop(runner), files(std::move(store), loop.post()), log(files) {}

  absl::Status advance() {
    try {
      RETURN_IF_ERROR(loop.finish(log.advance()));
      if (log.head().state->version() != recent->version())
        recent = std::make_shared<const io::RecentLog>(loop.finish(log.extend(*recent)));
      return absl::OkStatus();
    } catch (const std::exception& error) {
      // On this thread it would end the host's process.
      return absl::InternalError(error.what());
    }
  }

  io::BlockingLoop& loop;
  io::Files files;
  io::LogView log;
  std::shared_ptr<const io::RecentLog> recent = std::make_shared<const io::RecentLog>();
};

}  // namespace

LogTail::LogTail(std::shared_ptr<io::Store> store, std::shared_ptr<actors::VisibleHead> head,
                 Pace pace, io::EventLoopPtr simulated)
    : simulated_(std::move(simulated)),
      store_(std::move(store)),
      head_(std::move(head)),
      pace_(pace) {
  head_->on_change([this] { hurry(); });
}

LogTail::~LogTail() {
  head_->on_change(nullptr);
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  changed_.notify_one();
  // This unwinds `finish`, which destroys the look's task wherever that is waiting.
  loop_.post()([] { throw std::runtime_error("the table was closed"); });
  if (thread_.joinable()) thread_.join();
}

std::shared_ptr<FeedCache> LogTail::cache() {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<FeedCache> cache = cache_.lock();
  if (!cache) cache_ = cache = std::make_shared<FeedCache>();
  return cache;
}

std::uint64_t LogTail::looks_begun() const {
  const std::scoped_lock lock(mutex_);
  return looks_begun_;
}

LogTail::Look LogTail::last_look() const {
  const std::scoped_lock lock(mutex_);
  return last_look_;
}

absl::Status LogTail::wait(const void* owner, Waiter waiter) {
  std::unique_lock lock(mutex_);
  waiters_.erase(owner);
  if (wakes(last_look_, waiter)) {
    lock.unlock();
    waiter.wake();
    return absl::OkStatus();
  }
  if (simulated_) {
    schedule_simulated_look(waiter.head ? pace_.longest : pace_.shortest);
  } else if (!running_) {
    if (thread_.joinable()) thread_.join();
    try {
      thread_ = std::thread([this] { run(); });
    } catch (const std::system_error& error) {
      return absl::ResourceExhaustedError(std::string("cannot start a thread: ") + error.what());
    }
    running_ = true;
  }
  const bool hurries = !waiter.head && waiter.after_look == looks_begun_;
  if (waiters_.empty() || (hurries && !hurried_)) changed_.notify_one();
  hurried_ |= hurries;
  waiters_.emplace(owner, std::move(waiter));
  return absl::OkStatus();
}

void LogTail::cancel(const void* owner) {
  const std::scoped_lock lock(mutex_);
  waiters_.erase(owner);
}

void LogTail::hurry() {
  const std::scoped_lock lock(mutex_);
  if (simulated_) schedule_simulated_look(pace_.shortest);
  if (!std::exchange(hurried_, true)) changed_.notify_one();
}

void LogTail::schedule_simulated_look(Duration pause) {
  const Duration due = simulated_->steady() + pause;
  if (due >= simulated_look_due_) return;
  simulated_look_due_ = due;
  simulated_->after(pause, [weak = weak_from_this(), due] {
    const std::shared_ptr<LogTail> tail = weak.lock();
    if (!tail || tail->simulated_look_due_ != due) return;
    tail->simulated_look_due_ = Duration::max();
    tail->end_look({.number = ++tail->looks_begun_});
  });
}

void LogTail::run() {
  std::optional<TailView> view(std::in_place, store_, loop_);
  Duration pause = pace_.shortest;
  Clock::time_point last_end = Clock::now() - pause;
  while (const std::optional<std::uint64_t> number = begin_look(last_end, pause)) {
    const auto before = view->recent;
    const absl::Status status = view->advance();
    pause = view->recent == before ? std::min(2 * pause, pace_.longest) : pace_.shortest;
    end_look({*number, status.ok() ? view->recent : nullptr});
    // Each feed finds out for itself what went wrong, and a later one may be of a new table.
    if (is_table_replaced(status) || absl::IsInternal(status)) view.emplace(store_, loop_);
    last_end = Clock::now();
  }
}

std::optional<std::uint64_t> LogTail::begin_look(Clock::time_point last_end, Duration pause) {
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, pace_.idle, [this] { return ending_ || !waiters_.empty(); }) &&
         !ending_) {
    const Clock::time_point due = last_end + (hurried_ ? pace_.shortest : pause);
    if (Clock::now() >= due) {
      hurried_ = false;
      return ++looks_begun_;
    }
    changed_.wait_until(lock, due);
  }
  running_ = false;
  last_look_.log = nullptr;
  return std::nullopt;
}

void LogTail::end_look(Look look) {
  std::vector<std::function<void()>> woken;
  {
    const std::scoped_lock lock(mutex_);
    std::swap(last_look_, look);
    for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
      if (wakes(last_look_, waiter->second)) {
        woken.push_back(std::move(waiter->second.wake));
        waiter = waiters_.erase(waiter);
      } else {
        ++waiter;
      }
    }
  }
  for (const auto& wake : woken) wake();
}

}  // namespace tiltyard::api
