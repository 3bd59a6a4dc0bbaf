#include "io/store/local/syncfs_budget.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <system_error>

#include <unistd.h>

#include "io/store/local/posix.h"

namespace tiltyard::io::local {
namespace {

/// The number on a line such as "Dirty:    1688 kB", in bytes.
std::optional<std::uint64_t> meminfo_bytes(std::string_view meminfo, std::string_view label) {
  const std::size_t line = meminfo.find(label);
  if (line == std::string_view::npos) return std::nullopt;
  meminfo.remove_prefix(line + label.size());
  meminfo.remove_prefix(std::min(meminfo.find_first_not_of(' '), meminfo.size()));
  std::uint64_t kibibytes = 0;
  if (std::from_chars(meminfo.begin(), meminfo.end(), kibibytes).ec != std::errc())
    return std::nullopt;
  return kibibytes << 10;
}

}  // namespace

std::optional<std::uint64_t> unwritten_bytes() {
  const absl::StatusOr<Descriptor> file = open_at({.path = "/proc/meminfo"}, O_RDONLY);
  std::array<char, 4096> buffer{};
  const ssize_t size = file.ok() ? read(file->get(), buffer.data(), buffer.size()) : 0;
  const std::string_view meminfo(buffer.data(), std::max<ssize_t>(size, 0));
  const auto dirty = meminfo_bytes(meminfo, "\nDirty:");
  const auto being_written = meminfo_bytes(meminfo, "\nWriteback:");
  if (!dirty || !being_written) return std::nullopt;
  return *dirty + *being_written;
}

bool SyncfsBudget::allows(std::size_t files, std::uint64_t unwritten) {
  const std::uint64_t earned = files * kBytesForEachFile;
  const std::scoped_lock lock(mutex_);
  const bool is_affordable = unwritten <= saved_ + earned;
  saved_ = is_affordable ? 0 : std::min(saved_ + earned, kMaxSavedBytes);
  return is_affordable;
}

}  // namespace tiltyard::io::local
