// An HTTP server on loopback that gives the replies it is told to, and records the requests.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace tiltyard::testing {

class ScriptedServer {
 public:
  struct Request {
    std::string method;
    std::string target;
    /// Names are in lower case.
    std::map<std::string, std::string> headers;
    std::string body;
  };
  struct Reply {
    /// With 0, the connection is closed instead.
    int status = 200;
    std::string body;
    /// A content-length above the body's size cuts the reply short.
    std::map<std::string, std::string> headers;
    /// It is held back until this many requests of the script have come.
    std::size_t after_requests = 0;
  };

  ScriptedServer();
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer(ScriptedServer&&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ScriptedServer& operator=(ScriptedServer&&) = delete;
  ~ScriptedServer();

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

  /// Forgets the requests so far. The next ones get `replies` in order, and the last is repeated.
  void script(const std::vector<Reply>& replies);
  /// Those since the script was given, once there are `at_least` so many.
  std::vector<Request> requests(std::size_t at_least = 0);
  std::size_t connections();

 private:
  void accept_connections();
  void serve(int socket);
  /// Nothing, once the server stops.
  std::optional<Reply> reply_to(Request request);

  int listener_;
  int port_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::deque<Reply> replies_ = {Reply()};
  std::vector<Request> requests_;
  /// By socket.
  std::map<int, std::thread> connections_;
  std::thread acceptor_;
};

}  // namespace tiltyard::testing
