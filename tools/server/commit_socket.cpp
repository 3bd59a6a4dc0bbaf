#include "tools/server/commit_socket.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

#include "core/base/bytes.h"
#include "tools/server/signal.h"

namespace tiltyard::server {
namespace {

using LocalSocket = asio::local::stream_protocol::socket;

/// A request is held outside the budget of memory while it arrives, so it has to be small.
constexpr std::uint32_t kMaxSocketRequestBytes = 64 << 10;

struct RequestHeader {
  std::uint32_t size = 0;
  std::uint32_t timeout_ms = 0;
};

/// False if the connection ended first.
io::Task<bool> fill(LocalSocket& socket, asio::mutable_buffer buffer) {
  Signal done;
  asio::async_read(socket, buffer,
                   [&done](std::error_code error, std::size_t /*size*/) { done.set(!error); });
  co_return co_await done.wait();
}

/// It does not wait. An outcome fits the socket's buffer, unless the client leaves earlier ones
/// there.
bool send_outcome(LocalSocket& socket, const v1::Outcome& outcome) {
  const std::string body = outcome.SerializeAsString();
  std::string bytes;
  core::append_integer<std::uint32_t>(bytes, body.size());
  bytes += body;
  std::error_code error;
  return asio::write(socket, asio::buffer(bytes), error) == bytes.size();
}

}  // namespace

/// The thread, and the connections that it serves.
class CommitSocket::Loop {
 public:
  Loop(Committer& committer, const Health& health) : committer_(committer), health_(health) {}
  Loop(const Loop&) = delete;
  Loop(Loop&&) = delete;
  Loop& operator=(const Loop&) = delete;
  Loop& operator=(Loop&&) = delete;

  ~Loop() {
    post_([this] {
      // This ends those that wait for a request. The others still send their outcomes.
      for (Connection& connection : connections_)
        shutdown(connection.socket.native_handle(), SHUT_RD);
      work_.reset();
    });
    thread_.join();
  }

  /// Safe on any thread.
  void adopt(int descriptor) {
    post_([this, descriptor] {
      LocalSocket socket(*context_);
      std::error_code error;
      if (socket.assign({}, descriptor, error)) {
        close(descriptor);
      } else if (!socket.non_blocking(true, error)) {
        const auto place = connections_.insert(connections_.end(), {std::move(socket), {}});
        place->task = serve(place);
      }
    });
  }

 private:
  struct Connection {
    LocalSocket socket;
    io::Task<io::Nothing> task;
  };

  io::Task<io::Nothing> serve(std::list<Connection>::iterator connection) {
    const auto work = asio::make_work_guard(*context_);
    const absl::Cleanup forget = [this, connection] {
      post_([this, connection] {
        connection->task.rethrow();
        connections_.erase(connection);
      });
    };
    for (bool goes_on = true; goes_on;) goes_on = co_await serve_call(connection->socket);
    co_return io::Nothing{};
  }

  /// False if the connection is to be closed.
  io::Task<bool> serve_call(LocalSocket& socket) {
    RequestHeader header;
    const bool has_header = co_await fill(socket, asio::buffer(&header, sizeof header));
    if (!has_header || header.size > kMaxSocketRequestBytes) co_return false;
    std::string request(header.size, '\0');
    const bool has_request = co_await fill(socket, asio::buffer(request));
    if (!has_request || !health_.check_not_draining().ok()) co_return false;

    Call call(post_);
    call.set_deadline(std::chrono::system_clock::now() +
                      std::chrono::milliseconds(header.timeout_ms));
    const grpc::Slice slice(request.data(), request.size(), grpc::Slice::STATIC_SLICE);
    grpc::ByteBuffer bytes(&slice, 1);
    const v1::Outcome outcome = co_await committer_.commit(call, bytes);
    co_return send_outcome(socket, outcome);
  }

  Committer& committer_;
  const Health& health_;
  /// Shared with the copies of `post_`, which may outlive the loop.
  const std::shared_ptr<asio::io_context> context_ = std::make_shared<asio::io_context>(1);
  const io::Post post_ = [context = context_](std::function<void()> step) {
    asio::post(*context, std::move(step));
  };
  /// The thread runs until this and each connection's like it are gone.
  asio::executor_work_guard<asio::io_context::executor_type> work_ =
      asio::make_work_guard(*context_);
  std::list<Connection> connections_;
  std::thread thread_{[this] { context_->run(); }};
};

CommitSocket::CommitSocket(std::unique_ptr<Listener> listener, Committer& committer,
                           const Health& health)
    : loop_(std::make_unique<Loop>(committer, health)), listener_(std::move(listener)) {
  // A client that is turned away here goes on by gRPC, so that is no matter of health.
  listener_->start({std::bind_front(&Loop::adopt, loop_.get()), [](bool /*has_room*/) {}});
}

CommitSocket::~CommitSocket() = default;

}  // namespace tiltyard::server
