// Who can reach the server.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include "tools/cli/commands.h"
#include "tools/server/address.h"

namespace tiltyard::server {

struct Access {
  /// Refuses to expose anything beyond loopback without protection, unless told to.
  static absl::StatusOr<Access> of(const tools::ServeCommand& command);

  bool admits(const grpc::ServerContext& call) const;

  Address address;
  std::optional<Address> metrics_address;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  /// What each call's `authorization` header must be. Empty admits all.
  std::string authorization;
};

}  // namespace tiltyard::server
