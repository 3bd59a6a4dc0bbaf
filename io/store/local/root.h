// Resolves a local store's paths, and notices when its folder is removed or replaced.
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
/// descriptors of the root and the pinned folder, so a late write can neither recreate a table that
/// was dropped nor land in its replacement. Safe on any thread.
class Root {
 public:
  Root(std::string path, std::string pinned_folder, std::shared_ptr<Watcher> watcher);
  Root(const Root&) = delete;
  Root(Root&&) = delete;
  Root& operator=(const Root&) = delete;
  Root& operator=(Root&&) = delete;
  ~Root();

  const std::string& path() const { return path_; }

  /// Pins the folder if it has appeared. Once a pinned folder has been removed or replaced, this
  /// and every later call fail with FailedPrecondition.
  absl::Status check();

  /// Resolves a relative path, which must stay under the root.
  absl::StatusOr<Place> resolve_inside(std::string_view path) const;
  /// Resolves a relative path, an absolute path or a file URI.
  absl::StatusOr<Place> resolve(std::string_view path) const;

  absl::StatusOr<std::vector<Entry>> list(const Listing& listing) const;
  /// Answers a short listing of the pinned folder from memory, after calling `check`. Returns
  /// nothing if it cannot, and the caller should then use `list`.
  std::optional<std::vector<Entry>> try_list_cached(const Listing& listing);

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
  /// Holding the folder open keeps its inode number from being reused, so `check` can compare by
  /// it.
  Descriptor pinned_;
  struct stat pinned_info_{};
  std::optional<int> watch_;
};

}  // namespace tiltyard::io::local
