// Decides between one `syncfs` and a sync of each file.
//
// `syncfs` flushes the disk once for any number of files, but also waits for every other program's
// dirty pages on the filesystem. So it is used only while the machine has few of those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

namespace tiltyard::io::local {

/// The bytes that the whole machine has yet to write to its disks. Nothing if the kernel does not
/// say.
std::optional<std::uint64_t> unwritten_bytes();

/// Each file that is synced earns the bytes that a disk could write in the time of one flush, and a
/// `syncfs` spends them. What is not spent is saved, up to a limit, so that a little that others
/// left behind is soon cleared away, and a lot is left to the kernel. Safe on any thread.
class SyncfsBudget {
 public:
  static constexpr std::uint64_t kBytesForEachFile = 256 << 10;
  static constexpr std::uint64_t kMaxSavedBytes = 64 << 20;

  /// Whether to sync these `files` with a `syncfs` that may have to write `unwritten` bytes.
  bool allows(std::size_t files, std::uint64_t unwritten);

 private:
  std::mutex mutex_;
  std::uint64_t saved_ = 0;
};

}  // namespace tiltyard::io::local
