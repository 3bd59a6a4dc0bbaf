// Finds a local store's files, and never those of another store that took its path.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "io/store/local/posix.h"
#include "io/store/local/watcher.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// Until the pinned folder exists, files are reached by path. From then on they are reached through
/// the open root and the open pinned folder, so nothing can revive a root that was removed.
/// Safe on any thread.
class Root {
 public:
  Root(std::string path, std::string pinned_folder, std::shared_ptr<Watcher> watcher);
  Root(const Root&) = delete;
  Root(Root&&) = delete;
  Root& operator=(const Root&) = delete;
  Root& operator=(Root&&) = delete;
  ~Root();

  /// Pins the folder if it has appeared. FailedPrecondition, for good, once it has gone.
  absl::Status check();

  /// The place of a path under the root.
  absl::StatusOr<Place> inside(std::string_view path) const;
  /// The same, but an absolute path or a file URI will do too.
  absl::StatusOr<Place> anywhere(std::string_view path) const;

  absl::StatusOr<std::vector<Entry>> list(const Listing& listing) const;
  /// A few names of the pinned folder, if the kernel has them in memory. It includes `check`.
  std::optional<std::vector<Entry>> list_at_once(const Listing& listing);

 private:
  bool is_watched(const Listing& listing) const;
  absl::Status pin();
  Place place_of(std::string_view path) const;

  const std::string path_;
  const std::string pinned_name_;
  const std::string pinned_path_;
  const std::shared_ptr<Watcher> watcher_;
  std::atomic<bool> lost_ = false;

  std::mutex pinning_;
  /// The members below never change once this is set.
  std::atomic<bool> is_pinned_ = false;
  Descriptor root_;
  /// Being open, it keeps its inode number from being used again.
  Descriptor pinned_;
  struct stat pinned_facts_{};
  std::optional<int> watch_;
};

}  // namespace tiltyard::io::local
