#include "tools/server/silent_calls.h"

namespace tiltyard::server {

SilentCalls::Wait::Wait(SilentCalls& calls, grpc::ServerContext& call)
    : calls_(calls), call_(call) {
  const std::scoped_lock lock(calls_.mutex_);
  std::list<Wait*>& waits = calls_.oldest_first_;
  place_ = waits.insert(waits.end(), this);
  if (waits.size() <= calls_.limit_) return;
  waits.front()->call_.TryCancel();
  waits.front()->place_ = waits.end();
  waits.pop_front();
}

SilentCalls::Wait::~Wait() {
  const std::scoped_lock lock(calls_.mutex_);
  if (place_ != calls_.oldest_first_.end()) calls_.oldest_first_.erase(place_);
}

}  // namespace tiltyard::server
