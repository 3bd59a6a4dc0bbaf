// Who can reach the server.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include "tools/server/address.h"
#include "tools/server/options.h"

namespace tiltyard::server {

struct Access {
  /// Reads the addresses, the certificate and the token. Unless `options.insecure` is set, it
  /// refuses to listen beyond loopback without both TLS and a token.
  static absl::StatusOr<Access> from_options(const Options& options);

  bool admits(const grpc::ServerContext& call) const;

  Address address;
  std::optional<Address> metrics_address;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  /// The value that each call's `authorization` header must have. If it is empty, all calls are
  /// admitted.
  std::string authorization;
};

}  // namespace tiltyard::server
