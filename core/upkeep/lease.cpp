#include "core/upkeep/lease.h"

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "core/base/bytes.h"

namespace tiltyard::core {
namespace {

constexpr const char* kLeaseSuffix = "lease1";

}  // namespace

std::optional<LeaseId> LeaseId::parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::vector<std::string> parts = absl::StrSplit(to_absl(text), absl::MaxSplits('-', 2));
  LeaseId id;
  const bool is_sound = parts.size() == 3 && absl::SimpleAtoi(parts[0], &id.version) &&
                        absl::SimpleAtoi(parts[1], &id.held_below) &&
                        absl::SimpleHexAtoi(parts[2], &id.nonce) && id.text() == text;
  return is_sound ? std::optional(id) : std::nullopt;
}

std::string LeaseId::text() const {
  return absl::StrFormat("%d-%d-%016x", version, held_below, nonce);
}

std::string LeaseId::view() const { return absl::StrFormat("%s/%s.lance", kViewsFolder, text()); }

std::optional<LeaseId> LeaseId::of_view_file(std::string_view path) {
  const std::size_t end = path.find(".lance/");
  return end == std::string_view::npos ? std::nullopt : parse(path.substr(0, end));
}

std::optional<LeaseFile> LeaseFile::parse(std::string_view name) {
  const std::vector<std::string> parts = absl::StrSplit(to_absl(name), '.');
  std::int64_t ends = 0;
  if (parts.size() != 3 || parts[2] != kLeaseSuffix || !absl::SimpleAtoi(parts[1], &ends))
    return std::nullopt;
  const std::optional<LeaseId> id = LeaseId::parse(parts[0]);
  return id ? std::optional(LeaseFile{*id, absl::FromUnixMillis(ends)}) : std::nullopt;
}

std::string LeaseFile::path() const {
  return absl::StrFormat("%s/%s.%d.%s", kLeasesFolder, id.text(), absl::ToUnixMillis(ends),
                         kLeaseSuffix);
}

}  // namespace tiltyard::core
