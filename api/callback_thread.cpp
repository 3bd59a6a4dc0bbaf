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

struct CallbackThread::Queue : std::enable_shared_from_this<Queue> {
  void serve() {
    std::unique_lock lock(mutex);
    while (!ended) {
      arrived.wait(lock, [this] { return finishing || !waiting.empty(); });
      run_waiting(lock);
    }
    arrived.notify_all();
  }

  /// A callback that waits runs the loop, and so may come here. The next must still wait for it.
  void serve_in_simulation() {
    std::unique_lock lock(mutex);
    if (!running) run_waiting(lock);
  }

  void run_waiting(std::unique_lock<std::mutex>& lock) {
    running = true;
    while (!waiting.empty()) {
      std::vector<std::function<void()>> batch = std::exchange(waiting, {});
      lock.unlock();
      for (auto& callback : batch) {
        --backlog;
        run(std::exchange(callback, nullptr));
      }
      lock.lock();
    }
    running = false;
    ended = finishing;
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
    if (waiting.size() > 1) return;
    arrived.notify_all();
    if (!simulated) return;
    simulated->after({}, [weak = weak_from_this()] {
      if (const std::shared_ptr<Queue> queue = weak.lock()) queue->serve_in_simulation();
    });
  }

  void run(const std::function<void()>& callback) {
    try {
      callback();
    } catch (const std::exception& error) {
      report_exception(std::string("a callback threw: ") + error.what());
    } catch (...) {
      report_exception("a callback threw");
    }
  }

  void report_exception(std::string message) {
    if (simulated) simulated->fail(std::current_exception());
    log(Severity::kError, std::move(message));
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
  io::EventLoopPtr simulated;
  std::atomic<std::size_t> backlog = 0;
  std::atomic<std::size_t> messages = 0;
  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<std::function<void()>> waiting;
  bool running = false;
  bool finishing = false;
  bool ended = false;
};

CallbackThread::CallbackThread(Sink sink, io::EventLoopPtr simulated)
    : queue_(std::make_shared<Queue>()) {
  queue_->sink = std::move(sink);
  queue_->simulated = std::move(simulated);
  if (queue_->simulated) return;
  thread_ = std::thread([queue = queue_] { queue->serve(); });
  id_ = thread_.get_id();
}

CallbackThread::~CallbackThread() {
  finish();
  if (is_current()) {
    thread_.detach();
  } else if (thread_.joinable()) {
    thread_.join();
  }
}

void CallbackThread::post(std::function<void()> callback) { queue_->post(std::move(callback)); }

void CallbackThread::run_now(std::function<void()> callback) {
  // A callback that resubmits each refusal must let the simulated actors get on meanwhile.
  if (queue_->simulated)
    queue_->simulated->run_until([] { return true; }, io::EventLoop::kNoDeadline);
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
  if (queue_->simulated) {
    lock.unlock();
    queue_->serve_in_simulation();
  } else if (!is_current()) {
    queue_->arrived.wait(lock, [this] { return queue_->ended; });
  }
}

}  // namespace tiltyard::api
