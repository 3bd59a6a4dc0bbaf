#include "io/store/thread_pool.h"

#include <algorithm>
#include <utility>

#include <pthread.h>

namespace tiltyard::io {

ThreadPool::ThreadPool(std::size_t threads) {
  try {
    while (threads_.size() < std::max<std::size_t>(threads, 1)) {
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
  pthread_setname_np(pthread_self(), "tiltyard-disk");
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopped_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job(Dispatch::kAccepted);
  }
}

}  // namespace tiltyard::io
