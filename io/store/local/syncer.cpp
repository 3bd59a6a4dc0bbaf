#include "io/store/local/syncer.h"

#include <cerrno>
#include <map>
#include <string>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/base/status.h"
#include "io/store/local/failed_syncs.h"

namespace tiltyard::io::local {
namespace {

/// With this many files or more, one `syncfs` of a quiet filesystem is quicker than a sync of each.
constexpr std::size_t kMinFilesForSyncfs = 8;
constexpr std::size_t kMaxKnownFolders = 1024;

/// Syncs the whole filesystem that holds `place`, and returns its device. Returns nothing if that
/// is not possible.
std::optional<dev_t> sync_filesystem_of(const Place& place) {
  const absl::StatusOr<Descriptor> folder = open_at(place.parent(), O_RDONLY | O_DIRECTORY);
  struct stat info{};
  if (!folder.ok() || !can_sync_whole_filesystem(*folder) || fstat(folder->get(), &info) != 0 ||
      syncfs(folder->get()) != 0) {
    return std::nullopt;
  }
  return info.st_dev;
}

/// Waits until the file's bytes are durable. If it is a folder, this does nothing and returns
/// false.
absl::StatusOr<bool> wait_until_durable(const Place& place, std::optional<dev_t> synced_device,
                                        OnFailure on_failure) {
  ASSIGN_OR_RETURN(const Descriptor file, open_at(place, O_RDONLY));
  struct stat info{};
  if (fstat(file.get(), &info) != 0) return last_error("measure", place);
  if (S_ISDIR(info.st_mode)) return false;
  if (!S_ISREG(info.st_mode)) return core::invalid("%s: not a regular file", describe(place));
  // `syncfs` reports a lost write only once, to whoever asks first, and before Linux 5.8 never.
  // So each file is asked too, in a way that costs no I/O.
  const auto sync = [&] {
    const long result = info.st_dev == synced_device
                            ? sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE)
                            : TEMP_FAILURE_RETRY(fdatasync(file.get()));
    return result == 0 ? absl::OkStatus() : last_error("sync", place);
  };
  RETURN_IF_ERROR(on_failure == OnFailure::kRemember
                      ? FailedSyncs::of_process().guard(file, info, place, sync)
                      : sync());
  return true;
}

absl::Status sync_open_folder(const Descriptor& folder, const Place& place) {
  // Some filesystems have no such thing as syncing a folder.
  if (TEMP_FAILURE_RETRY(fsync(folder.get())) == 0 || errno == EINVAL) return absl::OkStatus();
  return last_error("sync", place);
}

}  // namespace

std::vector<absl::Status> Syncer::sync(std::span<const Place> places, OnFailure on_failure) {
  const std::optional<dev_t> synced_device = start_writeback(places);
  std::vector<absl::Status> statuses;
  statuses.reserve(places.size());
  for (const Place& place : places) {
    const absl::StatusOr<bool> is_file = wait_until_durable(place, synced_device, on_failure);
    statuses.push_back(is_file.ok() && !*is_file ? sync_tree(place, on_failure) : is_file.status());
  }
  std::map<std::pair<int, std::string>, absl::Status> folders;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!statuses[i].ok()) continue;
    const Place folder = places[i].parent();
    const auto [known, is_new] = folders.try_emplace({folder.base, folder.path});
    if (is_new) known->second = sync_names(folder);
    statuses[i] = known->second;
  }
  return statuses;
}

std::optional<dev_t> Syncer::start_writeback(std::span<const Place> places) {
  if (places.size() >= kMinFilesForSyncfs) {
    const std::optional<std::uint64_t> unwritten = unwritten_bytes();
    if (unwritten && syncfs_budget_.allows(places.size(), *unwritten)) {
      if (const auto device = sync_filesystem_of(places.front())) return device;
    }
  }
  if (places.size() == 1) return std::nullopt;
  for (const Place& place : places) {
    const absl::StatusOr<Descriptor> file = open_at(place, O_RDONLY);
    if (file.ok()) sync_file_range(file->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  return std::nullopt;
}

absl::Status Syncer::sync_tree(const Place& folder, OnFailure on_failure) {
  ASSIGN_OR_RETURN(const Children children, scan_folder(folder));
  std::vector<Place> files;
  files.reserve(children.files.size());
  for (const std::string& name : children.files) files.push_back(folder.child(name));
  const std::optional<dev_t> synced_device = start_writeback(files);
  for (const Place& file : files) {
    // Links to folders are not followed, and a file that has gone meanwhile needs no syncing.
    const absl::Status status = wait_until_durable(file, synced_device, on_failure).status();
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
  }
  for (const std::string& name : children.folders)
    RETURN_IF_ERROR(sync_tree(folder.child(name), on_failure));
  return sync_names(folder);
}

absl::Status Syncer::sync_names(const Place& folder) {
  ASSIGN_OR_RETURN(const Descriptor opened, open_at(folder, O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(sync_open_folder(opened, folder));
  return sync_ancestors(opened, folder);
}

absl::Status Syncer::sync_ancestors(const Descriptor& folder, const Place& place) {
  struct statx info{};
  if (statx(folder.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) != 0) {
    return last_error("measure", place);
  }
  const dev_t device = makedev(info.stx_dev_major, info.stx_dev_minor);
  const FolderId id{device, info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec};
  if (const std::scoped_lock lock(mutex_); reachable_.contains(id)) return absl::OkStatus();

  // Stop at the top of the filesystem, or at a folder that we are not allowed to read.
  const Place above = place.child("..");
  const absl::StatusOr<Descriptor> parent = open_at(above, O_RDONLY | O_DIRECTORY);
  if (!absl::IsPermissionDenied(parent.status())) {
    RETURN_IF_ERROR(parent.status());
    struct stat parent_info{};
    if (fstat(parent->get(), &parent_info) != 0) return last_error("measure", above);
    if (parent_info.st_dev == device && parent_info.st_ino != info.stx_ino) {
      RETURN_IF_ERROR(sync_open_folder(*parent, above));
      RETURN_IF_ERROR(sync_ancestors(*parent, above));
    }
  }
  const std::scoped_lock lock(mutex_);
  if (reachable_.size() == kMaxKnownFolders) reachable_.clear();
  reachable_.insert(id);
  return absl::OkStatus();
}

}  // namespace tiltyard::io::local
