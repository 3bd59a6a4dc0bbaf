#include "io/store/s3/credentials_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "core/base/status.h"
#include "io/store/saved_text.h"

namespace tiltyard::io::s3 {
namespace {

constexpr std::size_t kMaxCredentialsFileBytes = 1 << 20;
/// Other lines are passed over, however they are written.
constexpr std::array kProfileKeys = {"aws_access_key_id", "aws_secret_access_key",
                                     "aws_session_token", "aws_expires_at_millis"};

struct ProfileLine {
  int number = 0;
  absl::string_view text;
};
using Profiles = std::map<std::string, std::vector<ProfileLine>>;

absl::StatusOr<std::string> read_credentials_text(const std::string& path) {
  std::ifstream file(path);
  std::string text(kMaxCredentialsFileBytes + 1, '\0');
  text.resize(file.read(text.data(), static_cast<std::streamsize>(text.size())).gcount());
  if (text.size() > kMaxCredentialsFileBytes) return core::invalid("it is over 1 MiB");
  if (!file.eof())
    return core::invalid("it cannot be read: %s", std::generic_category().message(errno));
  return decode_saved_text(std::move(text));
}

bool is_comment_or_blank(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return text.empty() || text.front() == '#' || text.front() == ';';
}

Profiles split_profiles(absl::string_view text) {
  Profiles profiles;
  std::vector<ProfileLine>* current = nullptr;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&line, "[")) {
      const std::vector<absl::string_view> words = absl::StrSplit(
          line.substr(0, line.find(']')), absl::ByAnyChar(" \t\"'"), absl::SkipEmpty());
      current = &profiles[absl::StrJoin(words, " ")];
    } else if (current != nullptr && !is_comment_or_blank(line)) {
      current->push_back({number, line});
    }
  }
  return profiles;
}

/// A value without its quotes, or the comment after it. A secret may have '#' or ';' in it, so
/// those start a comment only after a space.
absl::StatusOr<std::string> bare_value(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (!text.empty() && (text.front() == '"' || text.front() == '\'')) {
    const std::size_t close = text.find(text.front(), 1);
    if (close == absl::string_view::npos || !is_comment_or_blank(text.substr(close + 1)))
      return core::invalid("its value starts with a quote, but does not end with it");
    return std::string(text.substr(1, close - 1));
  }
  const std::size_t comment =
      std::min({text.find(" #"), text.find(" ;"), text.find("\t#"), text.find("\t;")});
  return std::string(absl::StripTrailingAsciiWhitespace(text.substr(0, comment)));
}

absl::StatusOr<Options> keys_of_profile(const std::vector<ProfileLine>& lines) {
  Options values;
  for (const auto& [number, text] : lines) {
    const std::size_t separator = text.find_first_of("=:");
    const std::string key =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(0, separator)));
    if (std::ranges::count(kProfileKeys, key) == 0) continue;
    const std::string place = absl::StrFormat("line %d, %s", number, key);
    if (separator == absl::string_view::npos) return core::invalid("%s: it has no value", place);
    const absl::StatusOr<std::string> value = bare_value(text.substr(separator + 1));
    RETURN_IF_ERROR(core::about(place, value.status()));
    if (!is_printable(*value)) {
      return core::invalid(
          "%s: its value is not printable ASCII. Look for curly quotes or odd spaces", place);
    }
    values[std::string(absl::StripPrefix(key, "aws_"))] = *value;
  }
  return values;
}

absl::StatusOr<Options> find_profile(const std::string& path, const std::string& profile) {
  ASSIGN_OR_RETURN(const std::string text, read_credentials_text(path));
  const Profiles profiles = split_profiles(text);
  for (const std::string& name : {profile, "profile " + profile}) {
    if (profiles.contains(name)) return keys_of_profile(profiles.at(name));
  }
  const auto differs_in_case = [&profile](const auto& other) {
    return absl::AsciiStrToLower(other.first) == absl::AsciiStrToLower(profile);
  };
  return core::invalid("it has no line [%s]%s", profile,
                       std::ranges::any_of(profiles, differs_in_case)
                           ? ", only one that differs in letter case"
                           : "");
}

}  // namespace

absl::StatusOr<Options> read_profile(const std::string& path, const std::string& profile) {
  absl::StatusOr<Options> values = find_profile(path, profile);
  RETURN_IF_ERROR(core::about(path, values.status()));
  return values;
}

}  // namespace tiltyard::io::s3
