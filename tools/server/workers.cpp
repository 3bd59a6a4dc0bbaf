#include "tools/server/workers.h"

namespace tiltyard::server {

std::uint64_t Workers::enqueue(const std::string& lane, Job job) {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = ++tickets_;
  Lane& jobs = lanes_[lane];
  if (jobs.started == threads_per_lane_) {
    jobs.waiting.emplace(ticket, std::move(job));
    return ticket;
  }
  ++jobs.started;
  lock.unlock();
  start(lane, std::move(job));
  return ticket;
}

bool Workers::withdraw(const std::string& lane, std::uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  const auto jobs = lanes_.find(lane);
  return jobs != lanes_.end() && jobs->second.waiting.erase(ticket) > 0;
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
    Job next = std::move(jobs.waiting.begin()->second);
    jobs.waiting.erase(jobs.waiting.begin());
    lock.unlock();
    // It goes to the back of the pool's queue, so that lanes take turns.
    start(lane, std::move(next));
  });
}

}  // namespace tiltyard::server
