#include "simulations/storage/disk_store.h"

#include <algorithm>

#include "core/base/status.h"

namespace tiltyard::sim {
namespace {

absl::Status no_such_file(const std::string& path) {
  return absl::NotFoundError(path + ": no such file");
}

}  // namespace

absl::Status DiskStore::check_power() const {
  if (disk_.power_cuts() == power_cuts_) return absl::OkStatus();
  return absl::CancelledError("the machine has lost power");
}

absl::Status DiskStore::check_can_write(const std::string& path) {
  RETURN_IF_ERROR(check_power());
  if (!trace_.probe("fault.full_disk", disk_.full)) return absl::OkStatus();
  return absl::ResourceExhaustedError(path + ": the disk is full");
}

absl::StatusOr<io::Contents> DiskStore::read_one(const std::string& path, io::Range range) const {
  RETURN_IF_ERROR(check_power());
  const std::string* bytes = disk_.find(path);
  if (bytes == nullptr) return no_such_file(path);
  ASSIGN_OR_RETURN(const io::Range part, range.within(bytes->size(), path));
  return io::Contents{bytes->substr(part.offset, part.length), bytes->size()};
}

void DiskStore::read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) {
  done(read_one(path, range));
}

void DiskStore::read_each(std::vector<std::string> paths, io::Range range,
                          Done<std::vector<absl::StatusOr<io::Contents>>> done) {
  std::vector<absl::StatusOr<io::Contents>> contents;
  contents.reserve(paths.size());
  for (const std::string& path : paths) contents.push_back(read_one(path, range));
  done(std::move(contents));
}

void DiskStore::measure(std::vector<std::string> paths,
                        Done<std::vector<absl::StatusOr<std::uint64_t>>> done) {
  std::vector<absl::StatusOr<std::uint64_t>> sizes;
  sizes.reserve(paths.size());
  for (const std::string& path : paths) {
    const absl::StatusOr<io::Contents> file = read_one(path, io::Range::from(0, 0));
    file.ok() ? sizes.emplace_back(file->file_size) : sizes.emplace_back(file.status());
  }
  done(std::move(sizes));
}

void DiskStore::list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) {
  const absl::Status power = check_power();
  power.ok() ? done(disk_.list(listing)) : done(power);
}

absl::Status DiskStore::sync_one(const std::string& path) {
  RETURN_IF_ERROR(check_power());
  // The local store holds a failed sync only against the files that others stage.
  const bool may_drop =
      on_dropped_ && !path.starts_with("_versions/") && !path.starts_with("_tiltyard/");
  const std::vector<std::string> files = disk_.files_at(path);
  bool is_lost = false;
  for (const std::string& file : files) {
    const bool was_lost = disk_.has_dropped_pages(file);
    trace_.probe("fault.synced_after_pages_dropped", was_lost);
    const bool is_dropped = !was_lost && may_drop && disk_.drop_pages(file);
    if (trace_.probe("fault.pages_dropped", is_dropped)) on_dropped_(file);
    is_lost = is_lost || was_lost || is_dropped;
  }
  if (is_lost) return absl::DataLossError(path + ": write it again");
  if (on_dropped_) return absl::UnavailableError(path + ": an I/O error");
  for (const std::string& file : files) disk_.sync(file);
  return files.empty() ? no_such_file(path) : absl::OkStatus();
}

void DiskStore::sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) {
  std::vector<absl::Status> statuses(paths.size());
  if (syncing_ == Syncing::kOn)
    std::ranges::transform(paths, statuses.begin(), std::bind_front(&DiskStore::sync_one, this));
  on_dropped_ = nullptr;
  done(std::move(statuses));
}

void DiskStore::sync_name(const std::string& path) {
  if (syncing_ == Syncing::kOn && check_power().ok()) disk_.sync(path);
}

void DiskStore::put(const io::File& file) {
  std::string bytes = core::join(file.contents);
  trace_.mix(bytes);
  disk_.put(file.path, std::move(bytes));
  if (syncing_ == Syncing::kOn) disk_.sync_contents(file.path);
}

void DiskStore::write(std::vector<io::File> files, Done<absl::Status> done) {
  const absl::Status status = check_can_write(files.empty() ? "" : files.front().path);
  for (std::size_t i = 0; status.ok() && i < files.size(); ++i) {
    put(files[i]);
    sync_name(files[i].path);
  }
  done(status);
}

void DiskStore::create(io::File file, Done<absl::Status> done) {
  absl::Status status = check_can_write(file.path);
  if (status.ok() && disk_.find(file.path) != nullptr)
    status = absl::AlreadyExistsError(file.path + ": exists");
  if (status.ok() && trace_.probe("archive.copied_excerpts", !file.excerpts.empty())) {
    status = io::copy_excerpts(file.excerpts, std::bind_front(&DiskStore::read_one, this),
                               [&file](auto piece) {
                                 file.contents.push_back(std::move(piece));
                                 return absl::OkStatus();
                               });
  }
  if (status.ok()) {
    put(file);
    if (disk_.on_create) disk_.on_create(file.path, process_);
  }
  done(status);
}

void DiskStore::hint(io::File file, Done<absl::Status> done) {
  const absl::Status status = check_can_write(file.path);
  if (status.ok() && !disk_.object_store()) disk_.put(file.path, core::join(file.contents));
  done(status);
}

void DiskStore::remove(std::vector<std::string> paths, Done<absl::Status> done) {
  const absl::Status power = check_power();
  for (std::size_t i = 0; power.ok() && i < paths.size(); ++i) {
    if (disk_.on_remove && disk_.find(paths[i]) != nullptr) disk_.on_remove(paths[i], process_);
    disk_.remove(paths[i]);
  }
  done(power);
}

void DiskStore::remove_folder(std::string folder, Done<absl::Status> done) {
  remove(disk_.paths_under(folder + '/'), std::move(done));
}

}  // namespace tiltyard::sim
