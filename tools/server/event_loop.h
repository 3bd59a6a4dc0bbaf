// A thread that runs coroutines as gRPC completes their operations.
//
// gRPC's callback API would do this too. But in Debian's release its threads sleep for 100 ms after
// each idle second, and it reads a request before the server can refuse the call.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <thread>
#include <vector>

#include <grpcpp/completion_queue.h>

#include "io/async/pending.h"
#include "io/async/task.h"
#include "tools/server/signal.h"

namespace tiltyard::server {

/// Nothing that runs on it may block.
class EventLoop {
 public:
  explicit EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue);
  EventLoop(const EventLoop&) = delete;
  EventLoop(EventLoop&&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  EventLoop& operator=(EventLoop&&) = delete;
  /// Waits for every task to end, so shut the gRPC server down first.
  ~EventLoop();

  grpc::ServerCompletionQueue& queue() const { return *queue_; }
  /// Copies of it may outlive the loop.
  const io::Post& post() const { return post_; }
  /// Keeps a task until it is done. For the loop's thread only.
  void keep(io::Task<io::Nothing> task);

 private:
  class Inbox;
  using Tasks = std::list<io::Task<io::Nothing>>;

  void run();
  io::Task<io::Nothing> forget_when_done(io::Task<io::Nothing> task, Tasks::iterator place);

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  const std::shared_ptr<Inbox> inbox_;
  const io::Post post_;
  Tasks tasks_;
  std::vector<Tasks::iterator> done_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tiltyard::server
