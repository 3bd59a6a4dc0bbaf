#include "tools/server/secrets.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "core/base/status.h"
#include "io/store/saved_text.h"
#include "tools/common/input_file.h"

namespace tiltyard::server {
namespace {

constexpr std::size_t kMaxSecretFileBytes = 1 << 20;
constexpr std::size_t kMinTokenBytes = 16;
constexpr std::size_t kMaxTokenBytes = 4096;

/// The file's lines, without blanks at either end.
absl::StatusOr<std::vector<std::string>> read_lines(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, tools::read_input_file(path, kMaxSecretFileBytes));
  ASSIGN_OR_RETURN(text, io::decode_saved_text(std::move(text)));
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  return lines;
}

absl::StatusOr<std::string> token_in(const std::string& path) {
  ASSIGN_OR_RETURN(std::vector<std::string> lines, read_lines(path));
  std::erase(lines, "");
  // A token may itself start with `#`, if it is all that the file holds.
  if (lines.size() != 1 || std::ranges::any_of(lines.front(), absl::ascii_isblank))
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  if (lines.size() != 1)
    return core::invalid("expected one line with a token, and found %d", lines.size());

  const std::string& line = lines.front();
  std::string token(line.begin(), std::ranges::find_if_not(line, absl::ascii_isgraph));
  const absl::string_view rest = absl::string_view(line).substr(token.size());
  if (!rest.empty() && !absl::StartsWith(absl::StripLeadingAsciiWhitespace(rest), "#")) {
    return core::invalid("character %d of the token is a space, or is not printable ASCII",
                         token.size() + 1);
  }
  if (token.size() < kMinTokenBytes || token.size() > kMaxTokenBytes) {
    return core::invalid("a token has at least %d and at most %d characters, and this has %d",
                         kMinTokenBytes, kMaxTokenBytes, token.size());
  }
  return token;
}

absl::StatusOr<std::string> read_pem(const std::string& path) {
  auto lines = read_lines(path);
  RETURN_IF_ERROR(core::about(path, lines.status()));
  std::erase(*lines, "");
  return absl::StrJoin(*lines, "\n") + "\n";
}

template <class Object, class Result>
auto owned(Object* object, Result (*destroy)(Object*)) {
  return std::unique_ptr<Object, Result (*)(Object*)>(object, destroy);
}

/// gRPC does not report bad files to a server that accepts its own connections.
absl::Status check_identity(const TlsIdentity& identity, const std::string& certificate_path,
                            const std::string& key_path) {
  // Without a passphrase, OpenSSL would ask for one on the terminal.
  std::string passphrase;
  const auto certificates = owned(BIO_new_mem_buf(identity.certificates.c_str(), -1), BIO_free);
  const auto next_certificate = [&] {
    return owned(PEM_read_bio_X509_AUX(certificates.get(), nullptr, nullptr, passphrase.data()),
                 X509_free);
  };
  const auto certificate = next_certificate();
  if (!certificate) return core::invalid("%s holds no certificate in PEM form", certificate_path);
  const auto keys = owned(BIO_new_mem_buf(identity.key.c_str(), -1), BIO_free);
  const auto key = owned(PEM_read_bio_PrivateKey(keys.get(), nullptr, nullptr, passphrase.data()),
                         EVP_PKEY_free);
  if (!key && absl::StrContains(identity.key, "ENCRYPTED"))
    return core::invalid("%s is encrypted: remove its passphrase with `openssl pkey`", key_path);
  if (!key) return core::invalid("%s holds no private key in PEM form", key_path);
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return core::invalid("%s is not the key of the first certificate in %s", key_path,
                         certificate_path);
  }

  const auto context = owned(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  bool usable = context && SSL_CTX_use_certificate(context.get(), certificate.get()) == 1;
  while (usable) {
    const auto link = next_certificate();
    if (!link) return absl::OkStatus();
    usable = SSL_CTX_add1_chain_cert(context.get(), link.get()) == 1;
  }
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return core::invalid("%s: OpenSSL refuses it: %s", certificate_path,
                       reason == nullptr ? "no reason given" : reason);
}

}  // namespace

absl::StatusOr<std::string> read_token(const std::string& path) {
  absl::StatusOr<std::string> token = token_in(path);
  RETURN_IF_ERROR(core::about(path, token.status()));
  return token;
}

absl::StatusOr<TlsIdentity> read_tls_identity(const std::string& certificate_path,
                                              const std::string& key_path) {
  TlsIdentity identity;
  ASSIGN_OR_RETURN(identity.certificates, read_pem(certificate_path));
  ASSIGN_OR_RETURN(identity.key, read_pem(key_path));
  const absl::Status status = check_identity(identity, certificate_path, key_path);
  ERR_clear_error();
  RETURN_IF_ERROR(status);
  return identity;
}

}  // namespace tiltyard::server
