#include "io/store/local/root.h"

#include <cerrno>
#include <iterator>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "io/store/location.h"

namespace tiltyard::io::local {
namespace {

/// Each tag costs a system call, so listings with more entries than this have no tags.
constexpr std::size_t kMaxTaggedEntries = 16;

/// It keeps only the names that are asked for, so a short listing of a large folder costs no more
/// than the kernel takes to read it.
absl::StatusOr<std::vector<Entry>> scan(const Place& folder, const Listing& listing) {
  std::set<std::string> names;
  const auto visit = [&](std::string_view name, bool is_folder = false) {
    const bool is_full = !names.empty() && names.size() == listing.limit;
    if (is_folder || name <= listing.after || (is_full && name >= *names.rbegin())) return;
    names.emplace(name);
    if (names.size() > listing.limit) names.erase(std::prev(names.end()));
  };
  const absl::Status visited = listing.written_before
                                   ? visit_old_files(folder, *listing.written_before, visit)
                                   : visit_folder(folder, visit);
  if (absl::IsNotFound(visited)) return std::vector<Entry>();
  RETURN_IF_ERROR(visited);
  std::vector<Entry> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back({.name = name});
  return entries;
}

/// Tags the entries, if they are few. Returns false if it finds that one of them does not exist.
bool add_tags(const Place& folder, std::vector<Entry>& entries) {
  if (entries.size() > kMaxTaggedEntries) return true;
  bool all_exist = true;
  for (Entry& entry : entries) {
    const Place file = folder.child(entry.name);
    struct stat info{};
    if (fstatat(file.base, file.path.c_str(), &info, 0) == 0) {
      entry.tag = absl::StrFormat("%x-%x-%x.%x", info.st_ino, info.st_size, info.st_mtim.tv_sec,
                                  info.st_mtim.tv_nsec);
    } else if (errno == ENOENT) {
      all_exist = false;
    }
  }
  return all_exist;
}

}  // namespace

Root::Root(std::string path, std::string pinned_folder, std::shared_ptr<Watcher> watcher)
    : path_(std::move(path)),
      pinned_name_(std::move(pinned_folder)),
      pinned_path_(path_ + "/" + pinned_name_),
      watcher_(std::move(watcher)) {}

Root::~Root() {
  if (watch_) watcher_->unwatch(*watch_);
}

absl::Status Root::check() {
  if (pinned_name_.empty()) return absl::OkStatus();
  if (!is_pinned_) {
    const absl::Status status = pin();
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }
  struct stat now{};
  if (stat(pinned_path_.c_str(), &now) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) return last_error("find", {.path = pinned_path_});
    lost_ = true;
  } else if (now.st_dev != pinned_info_.st_dev || now.st_ino != pinned_info_.st_ino) {
    lost_ = true;
  }
  if (lost_) return absl::FailedPreconditionError(pinned_path_ + " was removed or replaced");
  return absl::OkStatus();
}

absl::Status Root::pin() {
  const std::scoped_lock lock(pinning_);
  if (is_pinned_) return absl::OkStatus();
  ASSIGN_OR_RETURN(Descriptor root, open_at({.path = path_}, O_PATH | O_DIRECTORY));
  const Place folder{root.get(), pinned_name_, path_};
  ASSIGN_OR_RETURN(pinned_, open_at(folder, O_RDONLY | O_DIRECTORY));
  if (fstat(pinned_.get(), &pinned_info_) != 0) return last_error("measure", folder);
  root_ = std::move(root);
  watch_ = watcher_->watch(pinned_);
  is_pinned_ = true;
  return absl::OkStatus();
}

Place Root::place_of(std::string_view path) const {
  if (!is_pinned_) return Place{.path = path_}.child(path);
  if (path == pinned_name_) return {pinned_.get(), ".", pinned_path_};
  if (path.starts_with(pinned_name_) && path[pinned_name_.size()] == '/') {
    return {pinned_.get(), std::string(path.substr(pinned_name_.size() + 1)), pinned_path_};
  }
  return {root_.get(), std::string(path), path_};
}

absl::StatusOr<Place> Root::resolve_inside(std::string_view path) const {
  RETURN_IF_ERROR(check_under_root(path));
  return place_of(path);
}

absl::StatusOr<Place> Root::resolve(std::string_view path) const {
  if (!is_absolute(path)) return resolve_inside(path);
  ASSIGN_OR_RETURN(std::string location, canonical_location_like(path_, path));
  return Place{.path = std::move(location)};
}

bool Root::is_watched(const Listing& listing) const {
  return is_pinned_ && watch_ && listing.folder == pinned_name_ && !listing.written_before;
}

absl::StatusOr<std::vector<Entry>> Root::list(const Listing& listing) const {
  ASSIGN_OR_RETURN(const Place folder,
                   listing.folder.empty() ? place_of(".") : resolve_inside(listing.folder));
  const auto list_names = [&] {
    return is_watched(listing) ? watcher_->list(*watch_, folder, listing) : scan(folder, listing);
  };
  ASSIGN_OR_RETURN(std::vector<Entry> entries, list_names());
  if (add_tags(folder, entries) || !is_watched(listing)) return entries;
  // The file may just have been removed. But a ZFS rollback removes files without an event.
  watcher_->forget_names(*watch_);
  ASSIGN_OR_RETURN(entries, list_names());
  add_tags(folder, entries);
  return entries;
}

std::optional<std::vector<Entry>> Root::try_list_cached(const Listing& listing) {
  if (!is_watched(listing) || listing.limit > kMaxTaggedEntries || !check().ok())
    return std::nullopt;
  std::optional<std::vector<Entry>> entries = watcher_->try_list_cached(*watch_, listing);
  if (!entries || !add_tags(place_of(pinned_name_), *entries)) return std::nullopt;
  return entries;
}

}  // namespace tiltyard::io::local
