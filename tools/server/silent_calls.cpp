#include "tools/server/silent_calls.h"

namespace tiltyard::server {

SilentCalls::Wait::Wait(Account& account) : account_(account) {
  SilentCalls& calls = account_.calls_;
  const std::scoped_lock lock(calls.mutex_);
  std::list<Wait*>& waits = calls.oldest_first_;
  place_ = account_.was_displaced_ ? waits.end() : waits.insert(waits.end(), this);
  if (waits.size() <= calls.limit_) return;
  Wait& oldest = *waits.front();
  oldest.account_.was_displaced_ = true;
  oldest.account_.call_.TryCancel();
  oldest.place_ = waits.end();
  waits.pop_front();
}

SilentCalls::Wait::~Wait() {
  SilentCalls& calls = account_.calls_;
  const std::scoped_lock lock(calls.mutex_);
  if (place_ != calls.oldest_first_.end()) calls.oldest_first_.erase(place_);
}

}  // namespace tiltyard::server
