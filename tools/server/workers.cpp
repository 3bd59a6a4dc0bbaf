#include "tools/server/workers.h"

namespace tiltyard::server {

void Workers::enqueue(const std::string& lane, Job job) {
  std::unique_lock lock(mutex_);
  Lane& jobs = lanes_[lane];
  if (jobs.started == threads_per_lane_) {
    jobs.waiting.push_back(std::move(job));
    return;
  }
  ++jobs.started;
  lock.unlock();
  start(lane, std::move(job));
}

void Workers::start(const std::string& lane, Job job) {
  pool_.run([this, lane, job = std::move(job)](io::ThreadPool::Dispatch /*dispatch*/) {
    job();
    std::unique_lock lock(mutex_);
    Lane& jobs = lanes_.at(lane);
    if (jobs.waiting.empty()) {
      if (--jobs.started == 0) lanes_.erase(lane);
      return;
    }
    Job next = std::move(jobs.waiting.front());
    jobs.waiting.pop_front();
    lock.unlock();
    // It goes to the back of the pool's queue, so that lanes take turns.
    start(lane, std::move(next));
  });
}

}  // namespace tiltyard::server
