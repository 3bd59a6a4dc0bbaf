// What a local store does, as blocking calls.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/store/local/posix.h"
#include "io/store/local/root.h"
#include "io/store/local/syncer.h"
#include "io/store/local/temporary_file.h"
#include "io/store/storage.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// Each method has the contract of the `Store` method of the same name. Safe on any thread.
class Disk {
 public:
  Disk(std::string root, const StoreOptions& options, std::shared_ptr<Watcher> watcher);

  absl::StatusOr<Contents> read(const std::string& path, Range range);
  std::vector<absl::StatusOr<Contents>> read_each(const std::vector<std::string>& paths,
                                                  Range range);
  std::vector<absl::StatusOr<std::uint64_t>> measure(const std::vector<std::string>& paths);
  absl::StatusOr<std::vector<Entry>> list(const Listing& listing);
  /// Answers a listing from memory. Returns nothing if it would have to wait for the disk.
  std::optional<std::vector<Entry>> try_list_cached(const Listing& listing) {
    return root_.try_list_cached(listing);
  }
  std::vector<absl::Status> sync(const std::vector<std::string>& paths);
  absl::Status write(const std::vector<File>& files);
  /// Returns at once, with a function that does the blocking work. That function must not outlive
  /// this object.
  std::function<void()> prepare(const File& file);
  absl::Status create(const File& file);
  absl::Status hint(const File& file);
  absl::Status remove(const std::vector<std::string>& paths);
  absl::Status remove_folder(const std::string& folder);

 private:
  /// A failed sync is not held against a file in the pinned folder or in `_tiltyard/`. `create`
  /// makes their bytes durable before it names them, and nobody could write them again.
  OnFailure on_failure_of(std::string_view path) const;
  /// Returns the temporary file that `prepare` made for `file`, or else a new one.
  std::shared_ptr<TemporaryFile> take_temporary(const File& file);
  /// Writes the files and syncs them. `made` gets each that exists, even after a failure.
  absl::Status write_and_sync(const std::vector<File>& files, std::vector<Place>& made);
  /// Returns FailedPrecondition if `status` is an error and the pinned folder has gone, since that
  /// is the real cause. Otherwise returns `status`.
  absl::Status explain_failure(const absl::Status& status);

  Root root_;
  Syncer syncer_;
  const std::string pinned_folder_;
  const bool sync_enabled_;
  std::mutex prepared_mutex_;
  std::deque<std::shared_ptr<TemporaryFile>> prepared_;
  /// Large files that were prepared and then given to `create`, oldest first.
  std::deque<Place> cached_;
};

}  // namespace tiltyard::io::local
