#include "tools/server/access.h"

#include <utility>

#include <openssl/crypto.h>

#include "core/base/status.h"
#include "tools/server/secrets.h"

namespace tiltyard::server {
namespace {

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> read_credentials(const Options& options) {
  if (!options.tls_certificate) return grpc::InsecureServerCredentials();
  ASSIGN_OR_RETURN(TlsIdentity identity,
                   read_tls_identity(*options.tls_certificate, *options.tls_key));
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back(
      {.private_key = std::move(identity.key), .cert_chain = std::move(identity.certificates)});
  return grpc::SslServerCredentials(tls);
}

}  // namespace

absl::StatusOr<Access> Access::from_options(const Options& options) {
  Access access;
  ASSIGN_OR_RETURN(access.address, Address::parse(options.listen));
  const bool guarded = options.tls_certificate && options.token_file;
  if (!access.address.loopback && !guarded && !options.insecure) {
    return core::invalid(
        "%s is not loopback: give --tls-certificate, --tls-key and --token-file, or --insecure",
        options.listen);
  }
  if (options.metrics) {
    ASSIGN_OR_RETURN(access.metrics_address, Address::parse(*options.metrics));
    if (!access.metrics_address->socket_name.empty())
      return core::invalid("%s: expected HOST:PORT", *options.metrics);
    if (!access.metrics_address->loopback && !options.insecure) {
      return core::invalid("%s is not loopback, and metrics have no TLS or token: give --insecure",
                           *options.metrics);
    }
  }
  ASSIGN_OR_RETURN(access.credentials, read_credentials(options));
  if (options.token_file) {
    ASSIGN_OR_RETURN(const std::string token, read_token(*options.token_file));
    access.authorization = "Bearer " + token;
  }
  return access;
}

bool Access::admits(const grpc::ServerContext& call) const {
  if (authorization.empty()) return true;
  const auto& headers = call.client_metadata();
  const auto header = headers.find("authorization");
  return header != headers.end() && header->second.size() == authorization.size() &&
         CRYPTO_memcmp(header->second.data(), authorization.data(), authorization.size()) == 0;
}

}  // namespace tiltyard::server
