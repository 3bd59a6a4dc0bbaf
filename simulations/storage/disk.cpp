#include "simulations/storage/disk.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"

namespace tiltyard::sim {
namespace {

std::string_view folder_holding(std::string_view path) { return path.substr(0, path.rfind('/')); }

}  // namespace

const std::string* Disk::find(std::string_view path) const {
  const auto file = files_.find(path);
  return file == files_.end() ? nullptr : &file->second.bytes;
}

std::vector<io::Entry> Disk::list(const io::Listing& listing) const {
  const std::string prefix = listing.folder + '/';
  std::vector<io::Entry> entries;
  for (auto file = files_.upper_bound(prefix + listing.after);
       file != files_.end() && file->first.starts_with(prefix) && entries.size() < listing.limit;
       ++file) {
    if (listing.written_before
            ? absl::UnixEpoch() + absl::FromChrono(file->second.written) >= *listing.written_before
            : file->first.find('/', prefix.size()) != std::string::npos)
      continue;
    std::string& tag = file->second.tag;
    if (object_store_ && tag.empty()) tag = std::to_string(core::hash64(file->second.bytes));
    entries.push_back({file->first.substr(prefix.size()), tag});
  }
  return entries;
}

std::vector<std::string> Disk::paths_under(std::string_view prefix) const {
  std::vector<std::string> paths;
  for (auto file = files_.lower_bound(prefix);
       file != files_.end() && file->first.starts_with(prefix); ++file) {
    paths.push_back(file->first);
  }
  return paths;
}

bool Disk::name_synced(std::string_view path, const StoredFile& file) const {
  const auto folder = folders_synced_.find(folder_holding(path));
  return folder != folders_synced_.end() && file.serial <= folder->second;
}

bool Disk::durable(std::string_view path) const {
  const auto file = files_.find(path);
  if (file == files_.end() || file->second.pages_dropped) return false;
  return object_store_ || file->second.serial <= written_back_ ||
         (file->second.contents_synced && name_synced(path, file->second));
}

void Disk::put(const std::string& path, std::string bytes) {
  files_[path] = {.bytes = std::move(bytes), .serial = ++serial_, .written = wall_()};
}

void Disk::sync_contents(const std::string& path) { files_.at(path).contents_synced = true; }

std::vector<std::string> Disk::files_at(const std::string& path) const {
  if (files_.contains(path)) return {path};
  return paths_under(path + '/');
}

bool Disk::sync(const std::string& path) {
  const std::vector<std::string> paths = files_at(path);
  for (const std::string& file : paths) {
    sync_contents(file);
    folders_synced_[std::string(folder_holding(file))] = serial_;
  }
  return !paths.empty();
}

bool Disk::drop_pages(const std::string& path) {
  StoredFile& file = files_.at(path);
  if (file.contents_synced || durable(path)) return false;
  file.pages_dropped = true;
  return true;
}

bool Disk::has_dropped_pages(const std::string& path) const {
  const auto file = files_.find(path);
  return file != files_.end() && file->second.pages_dropped;
}

void Disk::write_again(const std::string& path) {
  if (has_dropped_pages(path)) put(path, files_.at(path).bytes);
}

void Disk::write_back() { written_back_ = serial_; }

std::vector<std::string> Disk::lose_power(Random& random) {
  std::vector<std::string> harmed;
  for (auto& [path, file] : files_) {
    const bool dropped = std::exchange(file.pages_dropped, false);
    if (dropped || (!durable(path) && random.chance(0.8))) harmed.push_back(path);
  }
  for (const std::string& path : harmed) {
    StoredFile& file = files_.at(path);
    if (file.contents_synced || file.bytes.empty() || random.chance(0.5)) {
      files_.erase(path);
    } else {
      file.bytes.resize(random.below(file.bytes.size()));
    }
  }
  write_back();
  ++power_cuts_;
  return harmed;
}

}  // namespace tiltyard::sim
