// Reads the token and the TLS files. They may be UTF-8 or UTF-16, with any line ends and blanks.
#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::server {

/// Blank lines and comments, which start with `#`, are left out. No error repeats the token.
absl::StatusOr<std::string> read_token(const std::string& path);

/// Both are PEM.
struct TlsIdentity {
  std::string certificates;
  std::string key;
};

/// Fails unless OpenSSL will serve with the two.
absl::StatusOr<TlsIdentity> read_tls_identity(const std::string& certificate_path,
                                              const std::string& key_path);

}  // namespace tiltyard::server
