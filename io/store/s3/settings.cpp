#include "io/store/s3/settings.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "core/base/status.h"
#include "io/store/location.h"

namespace tiltyard::io::s3 {
namespace {

/// Reads typed values, and keeps the first error.
class OptionReader {
 public:
  OptionReader(const Options& options, const Variables& variables)
      : options_(options), variables_(variables) {}

  const absl::Status& status() const { return status_; }

  bool is_given(const std::string& name) const { return options_.contains(name); }

  void reject(const std::string& name, const char* need) {
    const std::string source =
        is_given(name) ? "storage option '" + name + "'" : variable_for(name);
    status_.Update(core::invalid("%s must be %s", source, need));
  }

  std::string text(const std::string& name) {
    const auto given = options_.find(name);
    return given != options_.end() ? given->second : variables_(variable_for(name));
  }

  std::string header(const std::string& name) {
    std::string value = text(name);
    if (!is_printable(value)) reject(name, "printable ASCII");
    return value;
  }

  bool flag(const std::string& name) {
    const std::string value = absl::AsciiStrToLower(text(name));
    bool flag = value == "on";
    if (!value.empty() && !flag && value != "off" && !absl::SimpleAtob(value, &flag)) {
      reject(name, "true or false");
    }
    return flag;
  }

  void count(const std::string& name, unsigned& count) {
    const std::string value = text(name);
    if (!value.empty() && !absl::SimpleAtoi(value, &count)) reject(name, "a whole number");
  }

  /// A bare number is seconds.
  void duration(const std::string& name, std::chrono::milliseconds& duration) {
    std::string value = absl::StrReplaceAll(
        text(name), {{" ", ""}, {"seconds", "s"}, {"sec", "s"}, {"minutes", "m"}, {"min", "m"}});
    if (value.empty()) return;
    if (absl::ascii_isdigit(value.back())) value += 's';
    absl::Duration parsed;
    if (!absl::ParseDuration(value, &parsed) || parsed < absl::Milliseconds(1) ||
        parsed > absl::Hours(24)) {
      reject(name, "a duration from 1ms to 24h, such as 30s");
    }
    duration = absl::ToChronoMilliseconds(parsed);
  }

 private:
  std::string variable_for(const std::string& name) const {
    if (name == "endpoint") {
      for (const char* variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
        if (!variables_(variable).empty()) return variable;
      }
    }
    return "AWS_" + absl::AsciiStrToUpper(name);
  }

  const Options& options_;
  const Variables& variables_;
  absl::Status status_;
};

Address read_endpoint(OptionReader& read) {
  const bool allows_http = read.flag("allow_http");
  std::string url = read.header("endpoint");
  if (url.empty()) return {.scheme = "https"};
  while (url.ends_with('/')) url.pop_back();
  Address address{.scheme = scheme_of(url)};
  if (!address.scheme.empty()) url.erase(0, url.find("://") + 3);
  address.host = url.substr(0, url.find('/'));
  address.path = url.substr(address.host.size());
  if ((address.scheme != "http" && address.scheme != "https") || address.host.empty() ||
      url.find_first_of("@?#%\\ ") != std::string::npos) {
    read.reject("endpoint", "a plain URL such as https://host:port");
  } else if (address.scheme == "http" && !allows_http) {
    read.reject("endpoint", "https, unless allow_http is true");
  }
  return address;
}

std::string read_region(OptionReader& read) {
  const bool falls_back =
      !read.is_given("region") && (read.is_given("default_region") || read.text("region").empty());
  const std::string name = falls_back ? "default_region" : "region";
  std::string region = read.text(name);
  if (region.empty()) return "us-east-1";
  if (!is_region(region)) read.reject(name, "letters, digits, '-' and '_'");
  return region;
}

Transport read_transport(OptionReader& read) {
  Transport transport{.ca_file = read.text("ca_bundle"),
                      .proxy = read.header("proxy_url"),
                      .proxy_excludes = read.header("proxy_excludes")};
  if (std::string agent = read.header("user_agent"); !agent.empty()) {
    transport.user_agent = std::move(agent);
  }
  read.duration("connect_timeout", transport.connect_timeout);
  read.duration("timeout", transport.timeout);
  return transport;
}

Headers read_encryption(OptionReader& read) {
  Headers headers = {{"x-amz-server-side-encryption", read.header("server_side_encryption")},
                     {"x-amz-server-side-encryption-aws-kms-key-id", read.header("sse_kms_key_id")},
                     {"x-amz-server-side-encryption-bucket-key-enabled",
                      read.flag("sse_bucket_key_enabled") ? "true" : ""}};
  std::erase_if(headers, [](const auto& header) { return header.second.empty(); });
  return headers;
}

void refuse_unsafe_options(OptionReader& read) {
  if (read.flag("allow_invalid_certificates")) {
    read.reject("allow_invalid_certificates", "false; give the server's CA as ca_bundle instead");
  }
  if (read.flag("s3_express")) {
    read.reject("s3_express", "false, since directory buckets do not list in order");
  }
  if (const std::string mode = read.text("conditional_put"); !mode.empty() && mode != "etag") {
    read.reject("conditional_put", "etag, since commits rest on If-None-Match");
  }
}

}  // namespace

std::string process_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

Address Settings::address_of(const std::string& bucket, const std::string& bucket_region) const {
  Address address = endpoint;
  if (address.host.empty()) {
    address.host = absl::StrFormat("s3.%s.amazonaws.com%s", bucket_region,
                                   bucket_region.starts_with("cn-") ? ".cn" : "");
  }
  if (!virtual_hosted) {
    address.path += "/" + bucket;
  } else if (!endpoint.host.starts_with(bucket + ".")) {
    // Lance expects an endpoint to include the bucket already, so add it only if it is missing.
    address.host = bucket + "." + address.host;
  }
  return address;
}

absl::StatusOr<Settings> make_settings(const Options& options, const Variables& variables) {
  OptionReader read(options, variables);
  Settings settings{.endpoint = read_endpoint(read),
                    .virtual_hosted = read.flag("virtual_hosted_style_request"),
                    .region = read_region(read),
                    .signs = !read.flag("skip_signature"),
                    .put_headers = read_encryption(read),
                    .transport = read_transport(read)};
  if (read.flag("request_payer")) settings.headers["x-amz-request-payer"] = "requester";
  read.count("client_max_retries", settings.max_retries);
  read.duration("client_retry_timeout", settings.retry_timeout);
  refuse_unsafe_options(read);
  RETURN_IF_ERROR(read.status());
  return settings;
}

bool is_region(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_';
  });
}

bool is_printable(const std::string& text) {
  return std::ranges::all_of(text, absl::ascii_isprint);
}

}  // namespace tiltyard::io::s3
