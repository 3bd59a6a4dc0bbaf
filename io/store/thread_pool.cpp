#include "io/store/thread_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include <pthread.h>

namespace tiltyard::io {

ThreadPool::ThreadPool(const char* name, std::size_t least, std::size_t most)
    : name_(name), most_threads_(most) {
  try {
    while (threads_.size() < std::max<std::size_t>(least, 1)) {
      threads_.emplace_back([this] { work(); });
    }
  } catch (...) {
    stop();  // Destroying a running thread would end the process.
    throw;
  }
}

void ThreadPool::run(Job job) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    job(Dispatch::kPoolStopped);
    return;
  }
  jobs_.push_back(std::move(job));
  if (++unfinished_ > threads_.size() && threads_.size() < most_threads_) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the job waits its turn.
    }
  }
  lock.unlock();
  wake_.notify_one();
}

void ThreadPool::stop() {
  std::vector<std::thread> threads;
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    threads.swap(threads_);
  }
  wake_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void ThreadPool::work() {
  pthread_setname_np(pthread_self(), name_);
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopped_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job(Dispatch::kAccepted);
    job = nullptr;  // What it holds may submit other jobs when it is destroyed.
    lock.lock();
    --unfinished_;
  }
}

}  // namespace tiltyard::io
