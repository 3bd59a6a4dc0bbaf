#include "api/callback_thread.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

namespace tiltyard::api {
namespace {

constexpr std::size_t kMaxWaitingMessages = 1024;

}  // namespace

struct CallbackThread::Queue {
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      arrived.wait(lock, [this] { return finishing || !waiting.empty(); });
      if (waiting.empty()) break;
      std::vector<std::function<void()>> batch = std::exchange(waiting, {});
      lock.unlock();
      for (auto& callback : batch) {
        --backlog;
        run(std::exchange(callback, nullptr));
      }
      lock.lock();
    }
    ended = true;
    arrived.notify_all();
  }

  void post(std::function<void()> callback) {
    std::unique_lock lock(mutex);
    if (ended) {
      lock.unlock();
      run(callback);
      return;
    }
    ++backlog;
    waiting.push_back(std::move(callback));
    if (waiting.size() == 1) arrived.notify_all();
  }

  void run(const std::function<void()>& callback) {
    try {
      callback();
    } catch (const std::exception& error) {
      log(Severity::kError, std::string("a callback threw: ") + error.what());
    } catch (...) {
      log(Severity::kError, "a callback threw");
    }
  }

  void log(Severity severity, std::string message) {
    if (!sink || messages >= kMaxWaitingMessages) return;
    ++messages;
    post([this, severity, message = std::move(message)] {
      --messages;
      try {
        sink(severity, message);
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell.
      }
    });
  }

  Sink sink;
  std::atomic<std::size_t> backlog = 0;
  std::atomic<std::size_t> messages = 0;
  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<std::function<void()>> waiting;
  bool finishing = false;
  bool ended = false;
};

CallbackThread::CallbackThread(Sink sink) : queue_(std::make_shared<Queue>()) {
  queue_->sink = std::move(sink);
  thread_ = std::thread([queue = queue_] { queue->serve(); });
  id_ = thread_.get_id();
}

CallbackThread::~CallbackThread() {
  finish();
  if (is_current()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void CallbackThread::post(std::function<void()> callback) { queue_->post(std::move(callback)); }

void CallbackThread::run_now(std::function<void()> callback) {
  thread_local std::deque<std::function<void()>> nested;
  nested.emplace_back([queue = queue_, callback = std::move(callback)] { queue->run(callback); });
  if (nested.size() > 1) return;
  for (; !nested.empty(); nested.pop_front()) nested.front()();
}

void CallbackThread::log(Severity severity, std::string message) {
  queue_->log(severity, std::move(message));
}

std::size_t CallbackThread::backlog() const { return queue_->backlog; }

bool CallbackThread::is_current() const { return std::this_thread::get_id() == id_; }

void CallbackThread::finish() {
  std::unique_lock lock(queue_->mutex);
  queue_->finishing = true;
  queue_->arrived.notify_all();
  if (!is_current()) queue_->arrived.wait(lock, [this] { return queue_->ended; });
}

}  // namespace tiltyard::api
