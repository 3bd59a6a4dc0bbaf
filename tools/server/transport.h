// The gRPC server, with the threads that accept its connections and run its calls.
#pragma once

#include <list>
#include <memory>

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "tools/server/access.h"
#include "tools/server/event_loop.h"
#include "tools/server/health.h"
#include "tools/server/limits.h"
#include "tools/server/listener.h"
#include "tools/server/service.h"

namespace tiltyard::server {

class Transport {
 public:
  /// Starts serving.
  Transport(const Limits& limits, const Access& access, std::unique_ptr<Listener> listener,
            Service& service, Health& health);
  Transport(const Transport&) = delete;
  Transport(Transport&&) = delete;
  Transport& operator=(const Transport&) = delete;
  Transport& operator=(Transport&&) = delete;
  /// Gives replies a moment to leave, cuts off the calls that are left, and waits for them to end.
  ~Transport();

 private:
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::list<EventLoop> loops_;
};

}  // namespace tiltyard::server
