// Which storage options there are, and how they may be spelt.
#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "core/base/status.h"
#include "io/store/s3/settings.h"

namespace tiltyard::io::s3 {
namespace {

constexpr auto kOptionNames = std::to_array<std::string_view>({"access_key_id",
                                                               "allow_http",
                                                               "allow_invalid_certificates",
                                                               "ca_bundle",
                                                               "client_max_retries",
                                                               "client_retry_timeout",
                                                               "conditional_put",
                                                               "connect_timeout",
                                                               "default_region",
                                                               "endpoint",
                                                               "expires_at_millis",
                                                               "profile",
                                                               "proxy_excludes",
                                                               "proxy_url",
                                                               "region",
                                                               "request_payer",
                                                               "s3_express",
                                                               "secret_access_key",
                                                               "server_side_encryption",
                                                               "session_token",
                                                               "shared_credentials_file",
                                                               "skip_signature",
                                                               "sse_bucket_key_enabled",
                                                               "sse_kms_key_id",
                                                               "timeout",
                                                               "user_agent",
                                                               "virtual_hosted_style_request"});

/// These only tune Lance's own client. They are accepted so that one set of options serves both.
constexpr auto kOptionsWithoutEffect = std::to_array<std::string_view>(
    {"bucket", "bucket_name", "checksum_algorithm", "copy_if_not_exists", "disable_tagging",
     "download_retry_count", "http1_only", "pool_idle_timeout", "pool_max_idle_per_host",
     "refresh_offset_millis", "unsigned_payload", "use_opendal"});

constexpr auto kUnsupportedOptions = std::to_array<std::string_view>(
    {"container_authorization_token_file", "container_credentials_full_uri",
     "container_credentials_relative_uri", "http2_only", "imdsv1_fallback", "metadata_endpoint",
     "proxy_ca_certificate", "role_arn", "role_session_name", "sse_customer_key_base64",
     "web_identity_token_file"});

constexpr auto kOptionAliases =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"endpoint_url", "endpoint"},
                                                                  {"endpoint_url_s3", "endpoint"},
                                                                  {"request_timeout", "timeout"},
                                                                  {"token", "session_token"}});

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

absl::StatusOr<std::string> option_name_of(const std::string& key) {
  std::string name = absl::AsciiStrToLower(key);
  const std::string_view prefix = name.starts_with("aws_") ? "aws_" : "";
  name.erase(0, prefix.size());
  for (const auto& [alias, meaning] : kOptionAliases) {
    if (name == alias) return std::string(meaning);
  }
  const auto is_among = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  if (is_among(kOptionNames) || is_among(kOptionsWithoutEffect)) return name;
  if (is_among(kUnsupportedOptions)) return core::unsupported("the storage option '%s'", key);
  const std::string_view nearest = std::ranges::min(
      kOptionNames, {}, [&](std::string_view known) { return edit_distance(name, known); });
  return core::invalid("unknown storage option '%s'; did you mean '%s%s'?",
                       absl::Utf8SafeCHexEscape(key), prefix, nearest);
}

}  // namespace

absl::StatusOr<Options> normalize(const Options& options) {
  Options normalized;
  for (const auto& [key, value] : options) {
    ASSIGN_OR_RETURN(const std::string name, option_name_of(key));
    if (!value.empty() && normalized.try_emplace(name, value).first->second != value) {
      return core::invalid("storage option '%s' is given twice, with different values", name);
    }
  }
  return normalized;
}

}  // namespace tiltyard::io::s3
