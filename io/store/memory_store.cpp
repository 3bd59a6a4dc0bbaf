#include "io/store/memory_store.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <absl/time/clock.h>

#include "core/base/status.h"
#include "io/store/location.h"

namespace tiltyard::io {
namespace {

absl::StatusOr<std::string> uri_under(const std::string& root, const std::string& path) {
  if (is_absolute(path)) return canonical_location_like(root, path);
  RETURN_IF_ERROR(check_under_root(path));
  return root + "/" + path;
}

absl::StatusOr<Contents> cut_pieces(const Pieces& pieces, Range range, const std::string& path) {
  Contents contents{.file_size = size_of(pieces)};
  ASSIGN_OR_RETURN(range, range.within(contents.file_size, path));
  contents.bytes.reserve(range.length);
  for (const auto& piece : pieces) {
    const std::uint64_t skipped = std::min<std::uint64_t>(range.offset, piece->size());
    range.offset -= skipped;
    contents.bytes.append(*piece, skipped, range.length - contents.bytes.size());
  }
  return contents;
}

}  // namespace

/// Files by URI. Safe on any thread.
class MemoryStore::Objects {
 public:
  enum class IfPresent : std::uint8_t { kReplace, kRefuse };

  absl::StatusOr<Pieces> get(const std::string& root, const std::string& path) {
    ASSIGN_OR_RETURN(const std::string uri, uri_under(root, path));
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.find(uri);
    if (found == objects_.end()) return absl::NotFoundError(uri + ": no such file");
    return found->second.contents;
  }

  absl::Status put(const std::string& root, File file, IfPresent if_present) {
    RETURN_IF_ERROR(check_under_root(file.path));
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = objects_.try_emplace(root + "/" + file.path);
    if (!is_new && if_present == IfPresent::kRefuse) {
      return absl::AlreadyExistsError(place->first + ": the name is taken");
    }
    place->second = {std::move(file.contents), ++puts_, absl::Now()};
    return absl::OkStatus();
  }

  absl::Status erase(const std::string& root, const std::string& path) {
    RETURN_IF_ERROR(check_under_root(path));
    const std::scoped_lock lock(mutex_);
    objects_.erase(root + "/" + path);
    return absl::OkStatus();
  }

  absl::Status erase_under(const std::string& root, const std::string& folder) {
    RETURN_IF_ERROR(check_under_root(folder));
    const std::string prefix = root + "/" + folder + "/";
    const std::scoped_lock lock(mutex_);
    std::erase_if(objects_, [&](const auto& object) { return object.first.starts_with(prefix); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Entry>> list(const std::string& root, const Listing& listing) {
    if (!listing.folder.empty()) RETURN_IF_ERROR(check_under_root(listing.folder));
    const std::string prefix = root + "/" + (listing.folder.empty() ? "" : listing.folder + "/");
    std::vector<Entry> entries;
    const std::scoped_lock lock(mutex_);
    for (auto at = objects_.upper_bound(prefix + listing.after);
         at != objects_.end() && at->first.starts_with(prefix) && entries.size() < listing.limit;
         ++at) {
      if (listing.written_before ? at->second.written >= *listing.written_before
                                 : at->first.find('/', prefix.size()) != std::string::npos)
        continue;
      entries.push_back({at->first.substr(prefix.size()), std::to_string(at->second.tag)});
    }
    return entries;
  }

  absl::Status find_file_or_folder(const std::string& root, const std::string& path) {
    ASSIGN_OR_RETURN(const std::string uri, uri_under(root, path));
    const std::scoped_lock lock(mutex_);
    const auto under = objects_.lower_bound(uri + "/");
    const bool is_folder = under != objects_.end() && under->first.starts_with(uri + "/");
    if (is_folder || objects_.contains(uri)) return absl::OkStatus();
    return absl::NotFoundError(uri + ": no such file");
  }

 private:
  struct Object {
    Pieces contents;
    std::uint64_t tag = 0;
    absl::Time written;
  };

  std::mutex mutex_;
  std::map<std::string, Object> objects_;
  std::uint64_t puts_ = 0;
};

MemoryStore::MemoryStore() : objects_(std::make_shared<Objects>()), root_("memory://store") {}

MemoryStore::MemoryStore(const MemoryStore& other, std::string root)
    : objects_(other.objects_), root_(std::move(root)) {}

void MemoryStore::read(std::string path, Range range, Done<absl::StatusOr<Contents>> done) {
  const absl::StatusOr<Pieces> pieces = objects_->get(root_, path);
  done(pieces.ok() ? cut_pieces(*pieces, range, path) : pieces.status());
}

void MemoryStore::read_each(std::vector<std::string> paths, Range range,
                            Done<std::vector<absl::StatusOr<Contents>>> done) {
  std::vector<absl::StatusOr<Contents>> contents;
  contents.reserve(paths.size());
  for (std::string& path : paths) {
    read(std::move(path), range,
         [&contents](absl::StatusOr<Contents> one) { contents.push_back(std::move(one)); });
  }
  done(std::move(contents));
}

void MemoryStore::measure(std::vector<std::string> paths,
                          Done<std::vector<absl::StatusOr<std::uint64_t>>> done) {
  std::vector<absl::StatusOr<std::uint64_t>> sizes;
  sizes.reserve(paths.size());
  for (const std::string& path : paths) {
    const absl::StatusOr<Pieces> pieces = objects_->get(root_, path);
    sizes.push_back(pieces.ok() ? absl::StatusOr<std::uint64_t>(size_of(*pieces))
                                : pieces.status());
  }
  done(std::move(sizes));
}

void MemoryStore::list(Listing listing, Done<absl::StatusOr<std::vector<Entry>>> done) {
  done(objects_->list(root_, listing));
}

void MemoryStore::sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) {
  std::vector<absl::Status> statuses;
  statuses.reserve(paths.size());
  for (const std::string& path : paths) {
    statuses.push_back(objects_->find_file_or_folder(root_, path));
  }
  done(std::move(statuses));
}

void MemoryStore::write(std::vector<File> files, Done<absl::Status> done) {
  absl::Status status;
  for (File& file : files) {
    status.Update(objects_->put(root_, std::move(file), Objects::IfPresent::kReplace));
  }
  done(status);
}

void MemoryStore::create(File file, Done<absl::Status> done) {
  const auto read = [this](const std::string& path, Range range) -> absl::StatusOr<Contents> {
    ASSIGN_OR_RETURN(const Pieces pieces, objects_->get(root_, path));
    return cut_pieces(pieces, range, path);
  };
  const absl::Status copied = copy_excerpts(file.excerpts, read, [&file](auto piece) {
    file.contents.push_back(std::move(piece));
    return absl::OkStatus();
  });
  done(copied.ok() ? objects_->put(root_, std::move(file), Objects::IfPresent::kRefuse) : copied);
}

void MemoryStore::hint(File file, Done<absl::Status> done) {
  done(objects_->put(root_, std::move(file), Objects::IfPresent::kReplace));
}

void MemoryStore::remove(std::vector<std::string> paths, Done<absl::Status> done) {
  absl::Status status;
  for (const std::string& path : paths) status.Update(objects_->erase(root_, path));
  done(status);
}

void MemoryStore::remove_folder(std::string folder, Done<absl::Status> done) {
  done(objects_->erase_under(root_, folder));
}

}  // namespace tiltyard::io
