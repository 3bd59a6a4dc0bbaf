#include "io/store/local/watcher.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <iterator>
#include <string_view>

#include <sys/inotify.h>
#include <unistd.h>

#include "core/base/status.h"

namespace tiltyard::io::local {

namespace {

std::vector<Entry> select_entries(const std::set<std::string>& names, const Listing& listing) {
  std::vector<Entry> entries;
  for (auto name = names.upper_bound(listing.after);
       name != names.end() && entries.size() < listing.limit; ++name) {
    entries.push_back({.name = *name});
  }
  return entries;
}

}  // namespace

std::optional<int> Watcher::watch(const Descriptor& folder) {
  if (!can_watch(folder)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (!events_.is_open()) events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  // The folder's own path may lead to another one by now.
  const std::string path = absl::StrFormat("/proc/self/fd/%d", folder.get());
  const int watch =
      inotify_add_watch(events_.get(), path.c_str(), IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
  if (watch < 0) return std::nullopt;
  ++watched_[watch].users;
  return watch;
}

void Watcher::unwatch(int watch) {
  const std::scoped_lock lock(mutex_);
  if (--watched_.at(watch).users > 0) return;
  inotify_rm_watch(events_.get(), watch);
  watched_.erase(watch);
}

absl::StatusOr<std::vector<Entry>> Watcher::list(int watch, const Place& folder,
                                                 const Listing& listing) {
  const std::scoped_lock lock(mutex_);
  Watched& watched = watched_.at(watch);
  read_events();
  // A scan can miss both a name that is added meanwhile and an older one that is removed, so the
  // events since its start are applied to it.
  constexpr int kMaxScans = 4;
  for (int scans = 0; !watched.names; ++scans) {
    if (scans == kMaxScans) {
      return absl::UnavailableError(describe(folder) + ": changes too fast to be listed");
    }
    ASSIGN_OR_RETURN(Children children, scan_folder(folder));
    watched.names.emplace(std::move_iterator(children.files.begin()),
                          std::move_iterator(children.files.end()));
    read_events();
  }
  std::vector<Entry> entries = select_entries(*watched.names, listing);
  if (watched.ended) watched.names.reset();
  return entries;
}

std::optional<std::vector<Entry>> Watcher::try_list_cached(int watch, const Listing& listing) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  read_events();
  const auto& names = watched_.at(watch).names;
  return names ? std::optional(select_entries(*names, listing)) : std::nullopt;
}

void Watcher::forget_names(int watch) {
  const std::scoped_lock lock(mutex_);
  watched_.at(watch).names.reset();
}

void Watcher::read_events() {
  constexpr std::size_t kLargestEvent = sizeof(inotify_event) + NAME_MAX + 1;
  std::array<char, 32 * kLargestEvent>
      buffer;  // NOLINT(*-member-init): only `size` bytes are used.
  std::size_t size = 0;
  do {
    const ssize_t count = TEMP_FAILURE_RETRY(read(events_.get(), buffer.data(), buffer.size()));
    if (count < 0 && errno != EAGAIN) forget_all_names();
    size = count < 0 ? 0 : count;
    for (std::size_t at = 0; at < size;) {
      inotify_event event;
      std::memcpy(&event, buffer.data() + at, sizeof event);
      apply(event, buffer.data() + at + sizeof event);
      at += sizeof event + event.len;
    }
  } while (size + kLargestEvent > buffer.size());  // With room to spare, the queue was empty.
}

void Watcher::apply(const inotify_event& event, const char* name) {
  if ((event.mask & IN_Q_OVERFLOW) != 0) forget_all_names();
  const auto found = watched_.find(event.wd);
  if (found == watched_.end()) return;
  Watched& watched = found->second;
  if ((event.mask & IN_IGNORED) != 0) watched = {.users = watched.users, .ended = true};
  if (!watched.names || event.len == 0 || (event.mask & IN_ISDIR) != 0) return;
  if (std::string_view(name).starts_with(kTemporaryPrefix)) return;
  if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
    watched.names->insert(name);
  } else {
    watched.names->erase(name);
  }
}

void Watcher::forget_all_names() {
  for (auto& [watch, watched] : watched_) watched.names.reset();
}

}  // namespace tiltyard::io::local
