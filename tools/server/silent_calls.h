// Bounds the calls that wait for their clients to send or to read.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>

#include <grpcpp/server_context.h>

namespace tiltyard::server {

/// Past the limit the call that has waited longest is cancelled. Refusing the newest instead would
/// let silent calls shut commits out. Safe on any thread.
class SilentCalls {
 public:
  /// One call's wait, which lasts while this exists.
  class Wait {
   public:
    Wait(SilentCalls& calls, grpc::ServerContext& call);
    Wait(const Wait&) = delete;
    Wait(Wait&&) = delete;
    Wait& operator=(const Wait&) = delete;
    Wait& operator=(Wait&&) = delete;
    ~Wait();

   private:
    SilentCalls& calls_;
    grpc::ServerContext& call_;
    /// The list's end once the call has been cancelled.
    std::list<Wait*>::iterator place_;
  };

  explicit SilentCalls(std::size_t limit) : limit_(limit) {}

 private:
  const std::size_t limit_;
  std::mutex mutex_;
  std::list<Wait*> oldest_first_;
};

}  // namespace tiltyard::server
