// Remembers the files whose sync has failed.
//
// When Linux cannot write a file's pages, it says so once and calls them clean. The next sync then
// succeeds, and reads give the right bytes only until the cache lets them go.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <sys/stat.h>

#include "io/store/local/posix.h"

namespace tiltyard::io::local {

/// A failure is recorded in an extended attribute of the file, which every process sees and which
/// goes when the file does. If that cannot be set, it is kept in this object. Either record holds
/// the file's modification time, and so lapses when the file is written again. Safe on any thread.
class FailedSyncs {
 public:
  /// Past `capacity` records in memory, the oldest file's is dropped, and every file that was last
  /// written no later than that one counts as failed.
  explicit FailedSyncs(std::size_t capacity) : capacity_(capacity) {}

  /// The one that all stores share, so that it outlives any of them.
  static FailedSyncs& of_process();

  /// Runs `sync` on the open `file`, of which `info` is the status. Gives DataLoss if that fails,
  /// or if it has failed since the file was last written.
  absl::Status guard(const Descriptor& file, const struct stat& info, const Place& place,
                     absl::FunctionRef<absl::Status()> sync);

 private:
  /// Seconds and nanoseconds.
  using Time = std::tuple<std::int64_t, std::int64_t>;
  /// A file's modification time, device and inode.
  using Record = std::tuple<Time, dev_t, ino_t>;

  static Record record_of(const struct stat& info);
  bool is_in_memory(const Record& record);
  void keep_in_memory(const Record& record);

  /// By inode. Without them a second thread could sync a file after the first was given its error,
  /// and before that was recorded.
  std::array<std::mutex, 64> syncing_;

  const std::size_t capacity_;
  std::mutex mutex_;
  std::set<Record> records_;
  std::optional<Time> dropped_until_;
};

}  // namespace tiltyard::io::local
