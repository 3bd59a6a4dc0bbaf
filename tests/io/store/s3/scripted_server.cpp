#include "tests/io/store/s3/scripted_server.h"

#include <array>
#include <cerrno>
#include <sstream>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace tiltyard::testing {
namespace {

bool receive_more(int socket, std::string& into) {
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(socket, buffer.data(), buffer.size(), 0);
  if (count > 0) into.append(buffer.data(), count);
  return count > 0;
}

std::optional<ScriptedServer::Request> receive_request(int socket) {
  std::string bytes;
  while (bytes.find("\r\n\r\n") == std::string::npos) {
    if (!receive_more(socket, bytes)) return std::nullopt;
  }
  const std::size_t body_start = bytes.find("\r\n\r\n") + 4;
  ScriptedServer::Request request{.body = bytes.substr(body_start)};
  std::istringstream head(bytes.substr(0, body_start));
  std::string protocol;
  head >> request.method >> request.target >> protocol;
  for (std::string name, value;
       std::getline(head >> std::ws, name, ':') && std::getline(head >> std::ws, value, '\r');) {
    request.headers[absl::AsciiStrToLower(name)] = value;
  }
  while (request.body.size() < std::stoul("0" + request.headers["content-length"])) {
    if (!receive_more(socket, request.body)) return std::nullopt;
  }
  return request;
}

/// Whether the connection can go on.
bool send_reply(int socket, ScriptedServer::Reply reply, bool has_body) {
  if (reply.status == 0) return false;
  const std::string size = std::to_string(reply.body.size());
  const bool is_whole = reply.headers.try_emplace("content-length", size).first->second == size;
  std::string bytes = absl::StrCat("HTTP/1.1 ", reply.status, " Scripted\r\n");
  for (const auto& [name, value] : reply.headers)
    absl::StrAppend(&bytes, name, ": ", value, "\r\n");
  absl::StrAppend(&bytes, "\r\n", has_body ? reply.body : "");
  return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0 && is_whole;
}

}  // namespace

ScriptedServer::ScriptedServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "listening on loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] { accept_connections(); });
}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (auto& [socket, thread] : connections_) {
    shutdown(socket, SHUT_RDWR);
    thread.join();
    close(socket);
  }
}

void ScriptedServer::script(const std::vector<Reply>& replies) {
  const std::scoped_lock lock(mutex_);
  replies_.assign(replies.begin(), replies.end());
  requests_.clear();
}

std::vector<ScriptedServer::Request> ScriptedServer::requests(std::size_t at_least) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return requests_.size() >= at_least; });
  return requests_;
}

std::size_t ScriptedServer::connections() {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

void ScriptedServer::accept_connections() {
  for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const std::scoped_lock lock(mutex_);
    connections_[socket] = std::thread([this, socket] { serve(socket); });
  }
}

void ScriptedServer::serve(int socket) {
  while (std::optional<Request> request = receive_request(socket)) {
    const bool has_body = request->method != "HEAD";
    const std::optional<Reply> reply = reply_to(*std::move(request));
    if (!reply || !send_reply(socket, *reply, has_body)) break;
  }
  shutdown(socket, SHUT_RDWR);
}

std::optional<ScriptedServer::Reply> ScriptedServer::reply_to(Request request) {
  std::unique_lock lock(mutex_);
  requests_.push_back(std::move(request));
  changed_.notify_all();
  Reply reply = replies_.front();
  if (replies_.size() > 1) replies_.pop_front();
  changed_.wait(lock, [&] { return stopping_ || requests_.size() >= reply.after_requests; });
  if (stopping_) return std::nullopt;
  return reply;
}

}  // namespace tiltyard::testing
