// What a local store does, as blocking calls.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/store/local/posix.h"
#include "io/store/local/root.h"
#include "io/store/local/syncer.h"
#include "io/store/local/temporary.h"
#include "io/store/storage.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// Each call means what it does in `Store`. Safe on any thread.
class Disk {
 public:
  Disk(std::string root, const StoreOptions& options, std::shared_ptr<Watcher> watcher);

  absl::StatusOr<Contents> read(const std::string& path, Range range);
  std::vector<absl::StatusOr<std::uint64_t>> measure(const std::vector<std::string>& paths);
  absl::StatusOr<std::vector<Entry>> list(const Listing& listing);
  /// Nothing unless it can be told without waiting for the disk.
  std::optional<std::vector<Entry>> list_at_once(const Listing& listing) {
    return root_.list_at_once(listing);
  }
  std::vector<absl::Status> sync(const std::vector<std::string>& paths);
  absl::Status write(const std::vector<File>& files);
  /// Returns at once. What it returns does the blocking work, and must not outlive this.
  std::function<void()> prepare(const File& file);
  absl::Status create(const File& file);
  absl::Status hint(const File& file);
  absl::Status remove(const std::vector<std::string>& paths);

 private:
  /// The one that was prepared, or else a new one.
  std::shared_ptr<Temporary> take_temporary(const File& file);
  /// Writes the files and syncs them. `made` gets each that exists, even after a failure.
  absl::Status write_and_sync(const std::vector<File>& files, std::vector<Place>& made);
  /// `status`, unless the cause of that failure is that the pinned folder has just gone.
  absl::Status explain(const absl::Status& status);

  Root root_;
  Syncer syncer_;
  const bool syncs_;
  std::mutex prepared_mutex_;
  std::deque<std::shared_ptr<Temporary>> prepared_;
  /// Large files that were prepared and then given to `create`, oldest first.
  std::deque<Place> cached_;
};

}  // namespace tiltyard::io::local
