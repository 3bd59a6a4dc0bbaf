#include "io/store/location.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "core/base/status.h"

namespace tiltyard::io {
namespace {

constexpr std::string_view kAfterScheme = "://";

absl::Status check_no_nul(std::string_view path) {
  if (path.find('\0') == std::string_view::npos) return absl::OkStatus();
  return core::invalid("%s: a path cannot hold a NUL", absl::CHexEscape(std::string(path)));
}

absl::StatusOr<std::string> canonical_path(std::string_view path) {
  RETURN_IF_ERROR(check_no_nul(path));
  std::error_code error;
  std::filesystem::path resolved = std::filesystem::absolute(path, error);
  if (!error) resolved = std::filesystem::weakly_canonical(resolved, error);
  if (error) return core::invalid("%s: %s", path, error.message());
  return (resolved.has_filename() ? resolved : resolved.parent_path()).string();
}

absl::StatusOr<std::string> canonical_file_uri(std::string_view rest) {
  if (rest.starts_with("localhost/")) rest.remove_prefix(rest.find('/'));
  if (!rest.starts_with('/')) {
    return core::invalid("file://%s: a file URI needs an absolute path, as in file:///data", rest);
  }
  ASSIGN_OR_RETURN(const std::string path, percent_decode(rest));
  return canonical_path(path);
}

absl::StatusOr<std::string> canonical_object_uri(const std::string& scheme, std::string_view rest) {
  while (rest.ends_with('/')) rest.remove_suffix(1);
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  const auto fits_bucket = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
  };
  // The message does not repeat the text, since a URI of the form "key:secret@bucket" ends up here.
  if (bucket.empty() || (scheme == "s3" && !std::ranges::all_of(bucket, fits_bucket))) {
    return core::invalid("%s:// must be followed by a name of letters, digits, '-', '.' and '_'",
                         scheme);
  }
  // Lance would silently drop whatever follows a '?' or a '#', and so open another location.
  if (const std::size_t end = rest.find_first_of("?#"); end != std::string_view::npos) {
    return core::invalid("%s://%s: write '?' as %%3F and '#' as %%23", scheme,
                         rest.substr(0, end + 1));
  }
  ASSIGN_OR_RETURN(const std::string path, percent_decode(rest));
  RETURN_IF_ERROR(check_under_root(path));
  return scheme + "://" + absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
}

}  // namespace

absl::StatusOr<std::string> canonical_location(std::string_view location) {
  if (location.empty()) return core::invalid("the location is empty");
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) return canonical_path(location);
  const std::string_view rest = location.substr(scheme.size() + kAfterScheme.size());
  if (scheme == "file") return canonical_file_uri(rest);
  if (scheme == "s3" || scheme == "memory") return canonical_object_uri(scheme, rest);
  if (scheme == "s3+ddb") {
    return core::unsupported("s3+ddb:// tables, whose commits are ordered by DynamoDB");
  }
  return core::unsupported("%s:// locations; use a path, file:// or s3://", scheme);
}

std::string scheme_of(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find(kAfterScheme));
  const auto fits_scheme = [](char c) {
    return absl::ascii_isalnum(c) || c == '+' || c == '-' || c == '.';
  };
  if (scheme.size() == location.size() || !std::ranges::all_of(scheme, fits_scheme)) return {};
  return absl::AsciiStrToLower(std::string(scheme));
}

bool is_absolute(std::string_view path) {
  return path.starts_with('/') || !scheme_of(path).empty();
}

absl::Status check_under_root(std::string_view path) {
  RETURN_IF_ERROR(check_no_nul(path));
  for (const auto part : absl::StrSplit(absl::string_view(path.data(), path.size()), '/')) {
    if (part.empty() || part == "." || part == "..") {
      return core::invalid("'%s' is not a plain relative path", path);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> canonical_location_like(std::string_view root,
                                                    std::string_view location) {
  ASSIGN_OR_RETURN(std::string canonical, canonical_location(location));
  if (scheme_of(canonical) != scheme_of(root)) {
    return core::unsupported("%s lies in another kind of store than %s", canonical, root);
  }
  return canonical;
}

absl::StatusOr<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
      return core::invalid("%s: '%%' must be followed by two hex digits", text);
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

}  // namespace tiltyard::io
