#include "tools/bench/disk.h"

#include <cerrno>
#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace tiltyard::tools {

absl::Status check_free_space(const std::string& location, std::uint64_t reserve_mib) {
  constexpr std::uint64_t kReservedInodes = 10'000;
  if (!is_local(location)) return absl::OkStatus();
  struct statvfs disk{};
  for (std::filesystem::path path = location; ::statvfs(path.c_str(), &disk) != 0;
       path = path.parent_path()) {
    if (errno != ENOENT || !path.has_relative_path()) return absl::ErrnoToStatus(errno, location);
  }
  const std::uint64_t free_mib = (disk.f_bavail * disk.f_frsize) >> 20;
  if (free_mib < reserve_mib) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("%s: only %d MiB of the disk is free, and %d must stay so", location,
                        free_mib, reserve_mib));
  }
  // File systems that make inodes on demand report none at all.
  if (disk.f_files > 0 && disk.f_favail < kReservedInodes) {
    return absl::ResourceExhaustedError(location + ": the disk is running out of inodes");
  }
  return absl::OkStatus();
}

absl::Status flush_disk(const std::string& location) {
  if (!is_local(location)) return absl::OkStatus();
  const int folder = ::open(location.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return absl::ErrnoToStatus(errno, location);
  const absl::Cleanup close = [folder] { ::close(folder); };
  return ::syncfs(folder) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, location);
}

}  // namespace tiltyard::tools
