// A local socket that takes small commits without gRPC, which costs a Python client more than all
// else in such a call. Its only client is python/tiltyard/_commit_sockets.py.
//
// A connection carries one call at a time. The client sends the size of a `CommitRequest`, its
// timeout in milliseconds, and the request. The server sends the size of an `Outcome`, and that.
// Each number is 32 bits, little-endian. For anything that is no outcome the server hangs up, and
// the client sends the request again by gRPC.
#pragma once

#include <memory>

#include "tools/server/committer.h"
#include "tools/server/health.h"
#include "tools/server/listener.h"

namespace tiltyard::server {

class CommitSocket {
 public:
  /// Starts serving, on a thread of its own.
  CommitSocket(std::unique_ptr<Listener> listener, Committer& committer, const Health& health);
  CommitSocket(const CommitSocket&) = delete;
  CommitSocket(CommitSocket&&) = delete;
  CommitSocket& operator=(const CommitSocket&) = delete;
  CommitSocket& operator=(CommitSocket&&) = delete;
  /// Waits for the outcomes of the commits that it has taken, so drain the server first.
  ~CommitSocket();

 private:
  class Loop;

  const std::unique_ptr<Loop> loop_;
  /// After the loop, so that it stops first.
  const std::unique_ptr<Listener> listener_;
};

}  // namespace tiltyard::server
