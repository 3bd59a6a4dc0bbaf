#include "tools/server/listener.h"

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <absl/strings/str_cat.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace tiltyard::server {
namespace {

using io::local::Descriptor;

/// How often a listener that has no room looks whether it has some again.
constexpr std::chrono::milliseconds kRoomInterval(50);

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

/// If the result is not open, `errno` says why.
Descriptor listen_at(const sockaddr* place, socklen_t size) {
  Descriptor socket(::socket(place->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket.is_open()) return {};
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (place->sa_family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const bool listens =
      ::bind(socket.get(), place, size) == 0 && ::listen(socket.get(), SOMAXCONN) == 0;
  return listens ? std::move(socket) : Descriptor();
}

/// `host` is an IP address.
Descriptor listen_on(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  errno = EADDRNOTAVAIL;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> place(found, freeaddrinfo);
  return listen_at(place->ai_addr, place->ai_addrlen);
}

Descriptor listen_on_abstract(const std::string& name) {
  sockaddr_un place{.sun_family = AF_UNIX};
  name.copy(&place.sun_path[1], name.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  return listen_at(reinterpret_cast<const sockaddr*>(&place), size);
}

Descriptor listen_on(const Address& address) {
  if (!address.socket_name.empty()) return listen_on_abstract(address.socket_name);
  const std::string& host = address.host;
  if (host != "0.0.0.0" && host != "[::]")
    return listen_on(host.starts_with('[') ? host.substr(1, host.size() - 2) : host, address.port);
  // Either wildcard stands for both families, where the machine has both.
  Descriptor both = listen_on("::", address.port);
  return both.is_open() ? std::move(both) : listen_on("0.0.0.0", address.port);
}

/// An abstract socket has no file whose permissions could keep other users out.
bool is_from_another_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
         peer.uid != geteuid();
}

/// 0 if the descriptor is not of a socket.
ino_t socket_inode(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

Listener::Listener(Descriptor socket, const Address& address, std::size_t limit)
    : socket_(std::move(socket)), is_abstract_(!address.socket_name.empty()), limit_(limit) {}

absl::StatusOr<std::unique_ptr<Listener>> Listener::bind(Address& address, std::size_t limit) {
  Descriptor socket = listen_on(address);
  // The port lies at the same place in the addresses of both families.
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  if (!socket.is_open() ||
      getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    const std::string reason = std::generic_category().message(errno);
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address.text(), ": ", reason));
  }
  if (address.socket_name.empty()) address.port = ntohs(bound.sin6_port);
  return std::unique_ptr<Listener>(new Listener(std::move(socket), address, limit));
}

void Listener::start(Handlers handlers) {
  thread_ = std::jthread(
      [this, handlers = std::move(handlers)](const std::stop_token& stop) { run(stop, handlers); });
}

void Listener::run(const std::stop_token& stop, const Handlers& handlers) {
  const std::stop_callback interrupt(stop, [this] { shutdown(socket_.get(), SHUT_RDWR); });
  for (bool had_room = true; !stop.stop_requested();) {
    pollfd arrival{.fd = socket_.get(), .events = POLLIN};
    poll(&arrival, 1, had_room ? -1 : static_cast<int>(kRoomInterval.count()));
    const bool has_means = accept_one(handlers);
    const bool room = has_means && has_room();
    if (std::exchange(had_room, room) != room) handlers.report(room);
    if (!has_means) std::this_thread::sleep_for(kRoomInterval);
  }
}

bool Listener::accept_one(const Handlers& handlers) {
  Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection.is_open())
    return errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM;
  if ((is_abstract_ && is_from_another_user(connection)) || !has_room()) return true;
  set_option(connection, IPPROTO_TCP, TCP_NODELAY, 1);
  connections_[connection.get()] = socket_inode(connection.get());
  handlers.adopt(connection.release());
  return true;
}

bool Listener::has_room() {
  const auto start = std::chrono::steady_clock::now();
  if (connections_.size() >= limit_ && start >= next_count_) {
    std::erase_if(connections_, [](const auto& connection) {
      return socket_inode(connection.first) != connection.second;
    });
    // A count takes a system call for each connection, so one that frees nothing is not repeated
    // for every refusal.
    if (connections_.size() >= limit_) next_count_ = start + kRoomInterval;
  }
  return connections_.size() < limit_;
}

}  // namespace tiltyard::server
