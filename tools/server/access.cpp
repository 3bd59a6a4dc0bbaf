#include "tools/server/access.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <openssl/crypto.h>

#include "core/base/status.h"
#include "tools/common/input_file.h"

namespace tiltyard::server {
namespace {

constexpr std::size_t kMaxPemBytes = 1 << 20;
constexpr std::size_t kMinTokenBytes = 16;
constexpr std::size_t kMaxTokenBytes = 4096;

absl::StatusOr<std::string> read_secret(const std::string& path, std::size_t limit) {
  absl::StatusOr<std::string> bytes = tools::read_input_file(path, limit);
  RETURN_IF_ERROR(core::about(path, bytes.status()));
  return bytes;
}

absl::StatusOr<std::string> read_token(const std::string& path) {
  ASSIGN_OR_RETURN(std::string token, read_secret(path, kMaxTokenBytes));
  absl::StripAsciiWhitespace(&token);
  if (token.size() < kMinTokenBytes || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return core::invalid("%s: a token is at least %d ASCII characters, without spaces", path,
                         kMinTokenBytes);
  }
  return token;
}

using Headers = std::multimap<grpc::string_ref, grpc::string_ref>;

bool brings_token(const Headers& headers, const std::string& authorization) {
  const auto header = headers.find("authorization");
  return header != headers.end() && header->second.size() == authorization.size() &&
         CRYPTO_memcmp(header->second.data(), authorization.data(), authorization.size()) == 0;
}

/// Refuses a call without the token before its request is parsed, since parsing can take far more
/// memory than the request's size.
class TokenChecker final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenChecker(std::string authorization) : authorization_(std::move(authorization)) {}

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto path = headers.find(":path");
    const bool asks_health =
        path != headers.end() && path->second.starts_with("/grpc.health.v1.Health/");
    if (asks_health || brings_token(headers, authorization_)) return grpc::Status::OK;
    return {grpc::StatusCode::UNAUTHENTICATED, "the token is missing or wrong"};
  }

 private:
  std::string authorization_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> read_credentials(const Options& options) {
  if (!options.tls_certificate) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.cert_chain, read_secret(*options.tls_certificate, kMaxPemBytes));
  ASSIGN_OR_RETURN(pair.private_key, read_secret(*options.tls_key, kMaxPemBytes));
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
    if (!access.metrics_address->loopback && !options.insecure) {
      return core::invalid("%s is not loopback, and metrics have no TLS or token: give --insecure",
                           *options.metrics);
    }
  }
  ASSIGN_OR_RETURN(access.credentials, read_credentials(options));
  if (options.token_file) {
    ASSIGN_OR_RETURN(const std::string token, read_token(*options.token_file));
    access.authorization = "Bearer " + token;
    // gRPC supports this early check only with TLS. `admits` checks every call in any case.
    if (options.tls_certificate)
      access.credentials->SetAuthMetadataProcessor(
          std::make_shared<TokenChecker>(access.authorization));
  }
  return access;
}

bool Access::admits(const grpc::ServerContext& call) const {
  return authorization.empty() || brings_token(call.client_metadata(), authorization);
}

}  // namespace tiltyard::server
