// Makes files and their names durable, with as few waits for the disk as it can.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include <absl/status/statusor.h>
#include <sys/types.h>

#include "io/store/local/posix.h"
#include "io/store/local/syncfs_budget.h"

namespace tiltyard::io::local {

/// Whether a file whose sync fails is refused from then on. See `FailedSyncs`.
enum class OnFailure : std::uint8_t { kRemember, kForget };

/// Safe on any thread.
class Syncer {
 public:
  /// Makes the files and their names durable, and returns a status for each, in order. A folder
  /// stands for everything under it.
  std::vector<absl::Status> sync(std::span<const Place> places, OnFailure on_failure);

  /// Makes durable the names in a folder, and those that lead to it, whoever made them.
  absl::Status sync_names(const Place& folder);

 private:
  /// A folder's device, inode and creation time. The time is needed because inode numbers are
  /// reused.
  using FolderId = std::tuple<dev_t, std::uint64_t, std::int64_t, std::uint32_t>;

  /// Starts writing all the files out, so that their waits overlap. Returns a device if its whole
  /// filesystem was synced instead. Errors are left for a sync of each file to find.
  std::optional<dev_t> start_writeback(std::span<const Place> places);
  absl::Status sync_tree(const Place& folder, OnFailure on_failure);
  absl::Status sync_ancestors(const Descriptor& folder, const Place& place);

  SyncfsBudget syncfs_budget_;
  std::mutex mutex_;
  /// Folders whose ancestors have been synced, so that they can still be reached after a power cut.
  std::set<FolderId> reachable_;
};

}  // namespace tiltyard::io::local
