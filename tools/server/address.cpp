#include "tools/server/address.h"

#include <limits>

#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "core/base/status.h"

namespace tiltyard::server {

namespace {

constexpr std::string_view kAbstractScheme = "unix-abstract:";

}  // namespace

std::string Address::text() const {
  return socket_name.empty() ? host + ":" + std::to_string(port)
                             : std::string(kAbstractScheme) + socket_name;
}

absl::StatusOr<Address> Address::parse(const std::string& text) {
  if (text.starts_with(kAbstractScheme)) {
    const std::string name = text.substr(kAbstractScheme.size());
    if (name.empty() || name.size() >= sizeof sockaddr_un::sun_path)
      return core::invalid("%s: the name must have 1 to %d bytes", text,
                           sizeof sockaddr_un::sun_path - 1);
    return Address{.loopback = true, .socket_name = name};
  }
  const std::size_t colon = text.rfind(':');
  std::uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<std::uint16_t>::max()) {
    return core::invalid("%s: expected HOST:PORT", text);
  }
  Address address{.host = text.substr(0, colon), .port = static_cast<std::uint16_t>(port)};
  std::string& host = address.host;
  if (host == "localhost") host = "127.0.0.1";

  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    address.loopback = ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return address;
  }
  if (in6_addr v6{}; host.starts_with('[') && host.ends_with(']') &&
                     inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6) == 1) {
    address.loopback = IN6_IS_ADDR_LOOPBACK(&v6) != 0;
    return address;
  }
  return core::invalid("%s: the host must be localhost, an IPv4 address or [an IPv6 address]",
                       text);
}

}  // namespace tiltyard::server
