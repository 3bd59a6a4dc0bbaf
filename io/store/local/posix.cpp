#include "io/store/local/posix.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <system_error>

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/base/status.h"

namespace tiltyard::io::local {
namespace {

absl::StatusCode code_of_errno(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return absl::StatusCode::kNotFound;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return absl::StatusCode::kResourceExhausted;
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::StatusCode::kPermissionDenied;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENXIO:
      return absl::StatusCode::kInvalidArgument;
    case EOPNOTSUPP:
      return absl::StatusCode::kUnimplemented;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

absl::Status make_folders(const Place& folder) {
  const auto make = [&] {
    return mkdirat(folder.base, folder.path.c_str(), 0777) == 0 || errno == EEXIST;
  };
  if (make()) return absl::OkStatus();
  if (errno == ENOENT && folder.parent().path != folder.path) {
    RETURN_IF_ERROR(make_folders(folder.parent()));
    if (make()) return absl::OkStatus();
  }
  return last_error("make the folder", folder);
}

absl::StatusOr<std::uint64_t> size_if_regular(const struct stat& info, const Place& place) {
  if (!S_ISREG(info.st_mode)) return core::invalid("%s: not a regular file", describe(place));
  return info.st_size;
}

bool is_folder_entry(DIR* folder, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat info{};
  return fstatat(dirfd(folder), entry.d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISDIR(info.st_mode);
}

bool is_on_one_of(std::initializer_list<std::uint32_t> filesystems, const Descriptor& file) {
  struct statfs info{};
  return fstatfs(file.get(), &info) == 0 &&
         std::ranges::count(filesystems, static_cast<std::uint32_t>(info.f_type)) > 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

Place Place::parent() const {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return {base, ".", base_path};
  return {base, path.substr(0, std::max<std::size_t>(slash, 1)), base_path};
}

Place Place::child(std::string_view name) const {
  return {base, path == "." ? std::string(name) : absl::StrFormat("%s/%s", path, name), base_path};
}

std::string describe(const Place& place) {
  if (place.path.starts_with('/')) return place.path;
  if (place.path == ".") return std::string(place.base_path);
  return absl::StrFormat("%s/%s", place.base_path, place.path);
}

absl::Status last_error(std::string_view action, const Place& place) {
  const int error = errno;
  return {code_of_errno(error), absl::StrFormat("%s: cannot %s: %s", describe(place), action,
                                                std::generic_category().message(error))};
}

absl::StatusOr<Descriptor> open_at(const Place& place, int flags) {
  flags |= O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  const int number = TEMP_FAILURE_RETRY(openat(place.base, place.path.c_str(), flags, 0666));
  if (number < 0) return last_error((flags & O_CREAT) != 0 ? "create" : "open", place);
  return Descriptor(number);
}

absl::StatusOr<Descriptor> make_file(const Place& place, int flags) {
  flags |= O_WRONLY | O_CREAT;
  absl::StatusOr<Descriptor> file = open_at(place, flags);
  if (!absl::IsNotFound(file.status())) return file;
  const absl::Status made = make_folders(place.parent());
  file = made.ok() ? open_at(place, flags) : made;
  // The folders have been made, so NotFound now means that a part of the path is not a folder.
  if (absl::IsNotFound(file.status())) return absl::InvalidArgumentError(file.status().message());
  return file;
}

absl::StatusOr<std::uint64_t> measure_file(const Place& place) {
  struct stat info{};
  if (fstatat(place.base, place.path.c_str(), &info, 0) != 0) return last_error("find", place);
  return size_if_regular(info, place);
}

absl::StatusOr<Contents> read_file(const Place& place, Range range) {
  ASSIGN_OR_RETURN(const Descriptor file, open_at(place, O_RDONLY));
  struct stat info{};
  if (fstat(file.get(), &info) != 0) return last_error("measure", place);
  Contents contents;
  ASSIGN_OR_RETURN(contents.file_size, size_if_regular(info, place));
  ASSIGN_OR_RETURN(range, range.within(contents.file_size, describe(place)));
  contents.bytes.resize(range.length);
  for (std::uint64_t done = 0; done < range.length;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.get(), &contents.bytes[done], range.length - done,
                                 static_cast<off_t>(range.offset + done)));
    if (count < 0) return last_error("read", place);
    if (count == 0) return absl::UnavailableError(describe(place) + ": shrank while it was read");
    done += count;
  }
  return contents;
}

absl::Status write_pieces(const Descriptor& file, const Pieces& pieces, const Place& place) {
  std::vector<iovec> vectors;
  vectors.reserve(pieces.size());
  for (const auto& piece : pieces) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): writev only reads it.
    if (!piece->empty()) vectors.push_back({const_cast<char*>(piece->data()), piece->size()});
  }
  for (std::span rest(vectors); !rest.empty();) {
    const int batch = static_cast<int>(std::min<std::size_t>(rest.size(), IOV_MAX));
    const ssize_t count = TEMP_FAILURE_RETRY(writev(file.get(), rest.data(), batch));
    if (count <= 0) return last_error("write", place);
    auto written = static_cast<std::size_t>(count);
    for (; !rest.empty() && written >= rest[0].iov_len; rest = rest.subspan(1)) {
      written -= rest[0].iov_len;
    }
    if (written > 0) {
      rest[0] = {static_cast<char*>(rest[0].iov_base) + written, rest[0].iov_len - written};
    }
  }
  return absl::OkStatus();
}

absl::Status close_written(Descriptor file, const Place& place) {
  if (close(file.release()) != 0 && errno != EINTR) return last_error("write", place);
  return absl::OkStatus();
}

bool patch_one_byte(const Place& place, std::string_view contents) {
  const absl::StatusOr<Descriptor> file = open_at(place, O_RDWR | O_NOFOLLOW);
  struct stat info{};
  // A file with several links is not patched: it may be shared with a copy of the table that was
  // made with hard links.
  if (!file.ok() || fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode) ||
      info.st_nlink != 1 || info.st_size != std::ssize(contents)) {
    return false;
  }
  std::string stored(contents.size(), '\0');
  if (pread(file->get(), stored.data(), stored.size(), 0) != std::ssize(stored)) return false;
  const auto at = std::ranges::mismatch(stored, contents).in1 - stored.begin();
  if (at == std::ssize(stored)) return true;
  stored[at] = contents[at];
  return stored == contents && pwrite(file->get(), &stored[at], 1, at) == 1;
}

void drop_from_cache(const Place& place) {
  const absl::StatusOr<Descriptor> file = open_at(place, O_RDONLY);
  if (file.ok()) posix_fadvise(file->get(), 0, 0, POSIX_FADV_DONTNEED);
}

absl::Status visit_folder(const Place& place,
                          absl::FunctionRef<void(std::string_view, bool)> visit) {
  ASSIGN_OR_RETURN(Descriptor opened, open_at(place, O_RDONLY | O_DIRECTORY));
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(opened.get()), closedir);
  if (folder == nullptr) return last_error("list", place);
  opened.release();
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr && errno != 0) return last_error("list", place);
    if (entry == nullptr) return absl::OkStatus();
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || name.starts_with(kTemporaryPrefix)) continue;
    visit(name, is_folder_entry(folder.get(), *entry));
  }
}

absl::StatusOr<Children> scan_folder(const Place& place) {
  Children children;
  RETURN_IF_ERROR(visit_folder(place, [&children](std::string_view name, bool is_folder) {
    (is_folder ? children.folders : children.files).emplace_back(name);
  }));
  return children;
}

absl::Status visit_old_files(const Place& folder, absl::Time time,
                             absl::FunctionRef<void(std::string_view)> visit) {
  const std::filesystem::path root = describe(folder);
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(root, error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    struct stat info{};
    if (lstat(entry->path().c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        absl::TimeFromTimespec(info.st_mtim) < time)
      visit(entry->path().lexically_relative(root).native());
  }
  errno = error.value();
  return error ? last_error("list", folder) : absl::OkStatus();
}

absl::Status remove_tree(const Place& folder) {
  // Each walk stops at the first entry that somebody else has changed under it.
  constexpr int kMaxWalks = 64;
  for (int walks = 0; walks < kMaxWalks; ++walks) {
    std::error_code error;
    std::filesystem::remove_all(describe(folder), error);
    if (!error) return absl::OkStatus();
    errno = error.value();
    if (errno != ENOTEMPTY && errno != ENOENT) return last_error("remove", folder);
  }
  return absl::UnavailableError(describe(folder) + ": cannot remove it, since it is being written");
}

bool can_sync_whole_filesystem(const Descriptor& file) {
  return is_on_one_of(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC}, file);
}

bool can_watch(const Descriptor& folder) {
  constexpr std::uint32_t kZfsMagic = 0x2FC1'2FC1;
  // An overlay's layers must be changed only through the overlay, or its contents are undefined.
  return can_sync_whole_filesystem(folder) ||
         is_on_one_of({OVERLAYFS_SUPER_MAGIC, kZfsMagic}, folder);
}

}  // namespace tiltyard::io::local
