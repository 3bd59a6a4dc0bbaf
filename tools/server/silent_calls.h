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
  /// One call, which must outlive its waits.
  class Account {
   public:
    Account(SilentCalls& calls, grpc::ServerContext& call) : calls_(calls), call_(call) {}

   private:
    friend class SilentCalls;
    SilentCalls& calls_;
    grpc::ServerContext& call_;
    bool was_displaced_ = false;
  };

  /// One wait of a call, which lasts while this exists. A call that was displaced ends at once, so
  /// its further waits take no place. Otherwise each would displace another call in turn.
  class Wait {
   public:
    explicit Wait(Account& account);
    Wait(const Wait&) = delete;
    Wait(Wait&&) = delete;
    Wait& operator=(const Wait&) = delete;
    Wait& operator=(Wait&&) = delete;
    ~Wait();

   private:
    Account& account_;
    /// The list's end if it has no place.
    std::list<Wait*>::iterator place_;
  };

  explicit SilentCalls(std::size_t limit) : limit_(limit) {}

 private:
  const std::size_t limit_;
  std::mutex mutex_;
  std::list<Wait*> oldest_first_;
};

}  // namespace tiltyard::server
