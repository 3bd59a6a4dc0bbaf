#include "tools/server/limits.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include <sys/resource.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::server {
namespace {

constexpr std::size_t kMaxConnections = 65'536;
/// An open table holds its folder and its `_versions/`.
constexpr std::size_t kFilesPerTable = 2;
/// For the files and the store's sockets that are in use at any moment.
constexpr std::size_t kWorkingFiles = 1024;
constexpr std::size_t kFewestFiles = 128;
constexpr std::size_t kLeastTransportBytes = 128 * core::kMiB;
/// A call takes about 20 KiB, little of which gRPC counts, and may hold a small reply.
constexpr std::size_t kBytesPerSilentCall = 64 << 10;

std::size_t raise_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{.rlim_cur = files.rlim_max, .rlim_max = files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

/// The least of the machine's memory, the process's limits and those of its control groups.
std::uint64_t usable_memory() {
  auto least = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min<std::uint64_t>(least, limit.rlim_cur);
  }
  const auto heed = [&least](const std::filesystem::path& file) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
  };
  heed("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    std::filesystem::path group = "/sys/fs/cgroup";
    heed(group / "memory.max");
    for (const auto& part : std::filesystem::path(line.substr(4)))
      heed((group /= part) / "memory.max");
  }
  return least;
}

}  // namespace

absl::StatusOr<Limits> Limits::for_this_process(const Options& options) {
  const std::size_t files = raise_file_limit();
  if (files < kFewestFiles) {
    return core::invalid("the server needs %d open files, and `ulimit -Hn` allows %d", kFewestFiles,
                         files);
  }
  Limits limits;
  // Where files are scarce, work and tables get up to three eighths each.
  const std::size_t share = files / 8 * 3;
  limits.tables = std::min<std::size_t>(options.max_tables, share / kFilesPerTable);
  const std::size_t reserved = std::min(kWorkingFiles, share) + limits.tables * kFilesPerTable;
  limits.connections =
      std::min(kMaxConnections, files - reserved) / (options.commit_socket ? 2 : 1);

  limits.message_bytes = options.max_message_mib * core::kMiB;
  limits.request_bytes = options.max_request_memory_mib
                             ? *options.max_request_memory_mib * core::kMiB
                             : usable_memory() / 3;
  limits.transport_bytes = std::max(limits.request_bytes / 2, kLeastTransportBytes);
  limits.reply_bytes = limits.request_bytes / 4;
  limits.silent_calls = limits.transport_bytes / kBytesPerSilentCall;
  return limits;
}

}  // namespace tiltyard::server
