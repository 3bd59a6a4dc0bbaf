// An address that the server listens on.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::server {

struct Address {
  /// Reads "127.0.0.1:7447", "[::1]:7447" or "localhost:7447". Other names are refused, since what
  /// they stand for can change after it has been checked. Also reads "unix-abstract:NAME".
  static absl::StatusOr<Address> parse(const std::string& text);

  std::string text() const;

  std::string host;
  /// 0 asks for any free port.
  std::uint16_t port = 0;
  bool loopback = false;
  /// If set, the address is this name in Linux's abstract namespace, and has no host or port.
  std::string socket_name;
};

}  // namespace tiltyard::server
