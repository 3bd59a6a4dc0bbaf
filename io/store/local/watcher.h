// Keeps the names in folders current, so that listing one needs no scan.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sys/inotify.h>

#include "io/store/local/posix.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// One inotify instance for any number of folders. It needs no thread: the kernel queues an event
/// before the call that caused it returns, so `list` only has to read the queue first.
/// Safe on any thread.
class Watcher {
 public:
  /// Starts watching a folder, and returns the id of the watch. Returns nothing if the folder
  /// cannot be watched reliably, or the kernel's limits are used up.
  std::optional<int> watch(const Descriptor& folder);
  /// Undoes one `watch`.
  void unwatch(int watch);

  /// Lists `folder`, which `watch` watches. It is scanned the first time, and if events were lost.
  absl::StatusOr<std::vector<Entry>> list(int watch, const Place& folder, const Listing& listing);
  /// Lists from memory. Returns nothing if the folder needs a scan, or another thread holds the
  /// lock.
  std::optional<std::vector<Entry>> try_list_cached(int watch, const Listing& listing);
  /// Makes the next `list` scan the folder.
  void forget_names(int watch);

 private:
  struct Watched {
    /// The kernel returns the same id each time that a folder is watched, so its users are counted.
    int users = 0;
    /// The kernel ended the watch.
    bool ended = false;
    /// Absent when a scan is due.
    std::optional<std::set<std::string>> names;
  };

  void read_events();
  void apply(const inotify_event& event, const char* name);
  void forget_all_names();

  std::mutex mutex_;
  Descriptor events_;
  std::map<int, Watched> watched_;
};

}  // namespace tiltyard::io::local
