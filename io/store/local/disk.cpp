#include "io/store/local/disk.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <set>
#include <utility>

#include <unistd.h>

#include "core/base/status.h"

namespace tiltyard::io::local {
namespace {

/// One manifest can be being put while the next is prepared.
constexpr std::size_t kMaxPrepared = 2;
/// Only the newest manifests are left in the page cache. Older ones are rarely read, and would push
/// everything else out. Writing into pages that were just freed is also several times quicker.
constexpr std::size_t kManifestsKeptCached = 2;
constexpr std::uint64_t kMinBytesToDropFromCache = 16 << 10;
constexpr std::string_view kOwnFolder = "_tiltyard";

void discard(const Place& file) { unlinkat(file.base, file.path.c_str(), 0); }

absl::Status link_if_absent(const Place& from, const Place& to) {
  if (linkat(from.base, from.path.c_str(), to.base, to.path.c_str(), 0) == 0) {
    return absl::OkStatus();
  }
  if (errno == EEXIST) return absl::AlreadyExistsError(describe(to) + ": the name is taken");
  // A new file of ours, in the same folder, gets these only where no link can be made at all.
  const bool lacks_links =
      errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS || errno == EMLINK || errno == EXDEV;
  const absl::Status status = last_error("link", to);
  if (lacks_links) {
    return core::unsupported(
        "%s. A commit needs hard links, which this filesystem does not make. Put the table on "
        "another, or if this is a mounted bucket, use its s3:// URI",
        status.message());
  }
  // A cleanup has removed the temporary file. Report that as transient, since another try will
  // work.
  return absl::IsNotFound(status) ? absl::UnavailableError(status.message()) : status;
}

}  // namespace

Disk::Disk(std::string root, const StoreOptions& options, std::shared_ptr<Watcher> watcher)
    : root_(std::move(root), options.pinned_folder, std::move(watcher)),
      pinned_folder_(options.pinned_folder),
      sync_enabled_(options.sync) {}

absl::Status Disk::explain_failure(const absl::Status& status) {
  if (status.ok()) return status;
  const absl::Status root = root_.check();
  return absl::IsFailedPrecondition(root) ? root : status;
}

absl::StatusOr<Contents> Disk::read(const std::string& path, Range range) {
  RETURN_IF_ERROR(root_.check());
  ASSIGN_OR_RETURN(const Place place, root_.resolve(path));
  return read_file(place, range);
}

std::vector<absl::StatusOr<Contents>> Disk::read_each(const std::vector<std::string>& paths,
                                                      Range range) {
  const absl::Status root = root_.check();
  std::vector<absl::StatusOr<Contents>> contents;
  contents.reserve(paths.size());
  for (const std::string& path : paths) {
    const absl::StatusOr<Place> place = root.ok() ? root_.resolve(path) : root;
    contents.push_back(place.ok() ? read_file(*place, range) : place.status());
  }
  return contents;
}

std::vector<absl::StatusOr<std::uint64_t>> Disk::measure(const std::vector<std::string>& paths) {
  const absl::Status root = root_.check();
  std::vector<absl::StatusOr<std::uint64_t>> sizes;
  sizes.reserve(paths.size());
  for (const std::string& path : paths) {
    const absl::StatusOr<Place> place = root.ok() ? root_.resolve(path) : root;
    sizes.push_back(place.ok() ? measure_file(*place) : place.status());
  }
  return sizes;
}

absl::StatusOr<std::vector<Entry>> Disk::list(const Listing& listing) {
  RETURN_IF_ERROR(root_.check());
  return root_.list(listing);
}

std::vector<absl::Status> Disk::sync(const std::vector<std::string>& paths) {
  const absl::Status root = root_.check();
  std::vector<absl::Status> statuses(paths.size(), root);
  if (!root.ok() || !sync_enabled_) return statuses;
  for (const OnFailure on_failure : {OnFailure::kRemember, OnFailure::kForget}) {
    std::vector<std::size_t> chosen;
    std::vector<Place> places;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (on_failure_of(paths[i]) != on_failure) continue;
      absl::StatusOr<Place> place = root_.resolve(paths[i]);
      statuses[i] = place.status();
      if (!place.ok()) continue;
      chosen.push_back(i);
      places.push_back(*std::move(place));
    }
    const std::vector<absl::Status> synced = syncer_.sync(places, on_failure);
    for (std::size_t i = 0; i < chosen.size(); ++i) statuses[chosen[i]] = synced[i];
  }
  return statuses;
}

OnFailure Disk::on_failure_of(std::string_view path) const {
  const std::string_view folder = path.substr(0, path.find('/'));
  const bool is_own = !folder.empty() && (folder == pinned_folder_ || folder == kOwnFolder);
  return is_own ? OnFailure::kForget : OnFailure::kRemember;
}

absl::Status Disk::write(const std::vector<File>& files) {
  RETURN_IF_ERROR(root_.check());
  std::vector<Place> made;
  const absl::Status status = write_and_sync(files, made);
  if (!status.ok()) {
    for (const Place& file : made) discard(file);
  }
  return explain_failure(status);
}

absl::Status Disk::write_and_sync(const std::vector<File>& files, std::vector<Place>& made) {
  for (const File& file : files) {
    ASSIGN_OR_RETURN(const Place place, root_.resolve_inside(file.path));
    ASSIGN_OR_RETURN(Descriptor opened, make_file(place, O_TRUNC | O_NOFOLLOW));
    made.push_back(place);
    RETURN_IF_ERROR(write_pieces(opened, file.contents, place));
    RETURN_IF_ERROR(close_written(std::move(opened), place));
  }
  if (!sync_enabled_) return absl::OkStatus();
  for (const absl::Status& status : syncer_.sync(made, OnFailure::kForget)) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

std::function<void()> Disk::prepare(const File& file) {
  const auto temporary = std::make_shared<TemporaryFile>(root_, file, sync_enabled_);
  const std::scoped_lock lock(prepared_mutex_);
  // Removing a temporary file blocks too, so that is left to the function that is returned.
  std::vector<std::shared_ptr<TemporaryFile>> unwanted;
  while (prepared_.size() >= kMaxPrepared ||
         (!prepared_.empty() && prepared_.front()->path() == file.path)) {
    unwanted.push_back(std::move(prepared_.front()));
    prepared_.pop_front();
  }
  prepared_.push_back(temporary);
  std::optional<Place> superseded;
  if (cached_.size() > kManifestsKeptCached) {
    superseded = std::move(cached_.front());
    cached_.pop_front();
  }
  return [this, temporary, unwanted, superseded] {
    for (const auto& other : unwanted) other->remove();
    if (root_.check().ok()) temporary->write().IgnoreError();
    if (superseded) drop_from_cache(*superseded);
  };
}

std::shared_ptr<TemporaryFile> Disk::take_temporary(const File& file) {
  const std::scoped_lock lock(prepared_mutex_);
  const auto found =
      std::ranges::find_if(prepared_, [&](const auto& ready) { return ready->matches(file); });
  if (found == prepared_.end()) return std::make_shared<TemporaryFile>(root_, file, sync_enabled_);
  if (auto place = root_.resolve_inside(file.path);
      place.ok() && sync_enabled_ && size_of(file.contents) >= kMinBytesToDropFromCache)
    cached_.push_back(*std::move(place));
  auto temporary = std::move(*found);
  prepared_.erase(found);
  return temporary;
}

absl::Status Disk::create(const File& file) {
  const std::shared_ptr<TemporaryFile> written = take_temporary(file);
  RETURN_IF_ERROR(root_.check());
  ASSIGN_OR_RETURN(const Place target, root_.resolve_inside(file.path));
  const absl::StatusOr<Place> temporary = written->write();
  RETURN_IF_ERROR(explain_failure(temporary.status()));
  // Check the pinned folder again: it may have gone during the write, or the write may have created
  // it.
  absl::Status linked = root_.check();
  if (linked.ok()) linked = link_if_absent(*temporary, target);
  written->remove();
  if (!linked.ok() && !absl::IsAlreadyExists(linked)) return explain_failure(linked);
  // Sync the folder even if the name was taken. The file may be ours, from an earlier try that
  // linked it and then failed to sync.
  const absl::Status synced =
      sync_enabled_ ? syncer_.sync_names(target.parent()) : absl::OkStatus();
  if (synced.ok()) return linked;
  return absl::UnavailableError(
      absl::StrFormat("%s exists but may not be durable: %s", describe(target), synced.message()));
}

absl::Status Disk::hint(const File& file) {
  RETURN_IF_ERROR(root_.check());
  ASSIGN_OR_RETURN(const Place target, root_.resolve_inside(file.path));
  // Prefer to patch the file in place. Replacing it frees an inode, and whenever ext4 without a
  // journal creates a file, it searches past every inode that was recently freed.
  if (file.contents.size() == 1 && patch_one_byte(target, *file.contents.front()))
    return absl::OkStatus();
  TemporaryFile written(root_, file, /*durable=*/false);
  const absl::StatusOr<Place> temporary = written.write();
  RETURN_IF_ERROR(explain_failure(temporary.status()));
  if (renameat(temporary->base, temporary->path.c_str(), target.base, target.path.c_str()) == 0) {
    return absl::OkStatus();
  }
  return explain_failure(last_error("replace", target));
}

absl::Status Disk::remove(const std::vector<std::string>& paths) {
  RETURN_IF_ERROR(root_.check());
  absl::Status result;
  const auto note = [&result](const absl::Status& status) {
    if (!absl::IsNotFound(status)) result.Update(status);
  };
  std::vector<Place> folders;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    const absl::StatusOr<Place> file = root_.resolve_inside(path);
    note(file.status());
    if (!file.ok()) continue;
    if (unlinkat(file->base, file->path.c_str(), 0) != 0) note(last_error("remove", *file));
    if (sync_enabled_ && seen.insert(describe(file->parent())).second)
      folders.push_back(file->parent());
  }
  for (const Place& folder : folders) note(syncer_.sync_names(folder));
  return result;
}

absl::Status Disk::remove_folder(const std::string& folder) {
  RETURN_IF_ERROR(root_.check());
  ASSIGN_OR_RETURN(const Place place, root_.resolve_inside(folder));
  RETURN_IF_ERROR(remove_tree(place));
  // This fails if anything else is in the root, which then stays.
  rmdir(root_.path().c_str());
  return absl::OkStatus();
}

}  // namespace tiltyard::io::local
