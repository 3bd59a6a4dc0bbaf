// The files of one table, and which of them would survive a power cut.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/store/store.h"
#include "simulations/kernel/random.h"
#include "tiltyard/options.h"

namespace tiltyard::sim {

/// Every call takes effect at once, and none fails: `FaultyStore` adds delays and faults.
///
/// On a local disk a file is durable once both its contents and its folder have been synced.
class Disk {
 public:
  /// An object store makes each file durable as it is written, and tags it in listings.
  Disk(bool object_store, std::function<Duration()> wall)
      : object_store_(object_store), wall_(std::move(wall)) {}

  bool object_store() const { return object_store_; }

  /// Null if there is no such file.
  const std::string* find(std::string_view path) const;
  std::vector<io::Entry> list(const io::Listing& listing) const;
  /// The paths that start with `prefix`, in order.
  std::vector<std::string> paths_under(std::string_view prefix) const;
  bool durable(std::string_view path) const;

  /// Adds or replaces a file, and syncs nothing.
  void put(const std::string& path, std::string bytes);
  void remove(const std::string& path) { files_.erase(path); }

  void sync_contents(const std::string& path);
  /// The file at `path`, or all that are under it if it is a folder.
  std::vector<std::string> files_at(const std::string& path) const;
  /// Makes a file durable, or all that is under a folder. False if there is neither.
  bool sync(const std::string& path);
  /// Plays a sync that fails. If the file's contents are not yet durable they never will be, though
  /// they can still be read. Returns whether that is so.
  bool drop_pages(const std::string& path);
  /// Whether that has befallen the file since it was last written.
  bool has_dropped_pages(const std::string& path) const;
  /// Writes the file again, with the same bytes, if its pages were dropped.
  void write_again(const std::string& path);
  /// Makes every file durable, as the operating system does by itself in time.
  void write_back();
  /// Simulates a power cut, in which each file that is not durable is kept, lost or cut short at
  /// random. Returns the paths of those that were lost or cut short.
  std::vector<std::string> lose_power(Random& random);
  std::uint64_t power_cuts() const { return power_cuts_; }

  /// While set, nothing can be written through a store.
  bool full = false;
  /// Called for each put-if-absent that takes effect through a store.
  std::function<void(const std::string& path, const std::string& process)> on_create;
  /// Called just before a file that exists is removed through a store.
  std::function<void(const std::string& path, const std::string& process)> on_remove;

 private:
  struct StoredFile {
    std::string bytes;
    std::uint64_t serial = 0;
    Duration written{0};
    bool contents_synced = false;
    bool pages_dropped = false;
    /// On an object store, once it has been listed.
    mutable std::string tag;
  };

  bool name_synced(std::string_view path, const StoredFile& file) const;

  bool object_store_;
  std::function<Duration()> wall_;
  std::map<std::string, StoredFile, std::less<>> files_;
  /// For each folder, the serial of the newest file when it was last synced.
  std::map<std::string, std::uint64_t, std::less<>> folders_synced_;
  std::uint64_t serial_ = 0;
  std::uint64_t written_back_ = 0;
  std::uint64_t power_cuts_ = 0;
};

}  // namespace tiltyard::sim
