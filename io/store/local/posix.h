// System calls, with errors as `Store` reports them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <fcntl.h>

#include "io/store/store.h"

namespace tiltyard::io::local {

/// A file is written under a name with this prefix, and then linked or renamed into place. Listings
/// leave such names out, and Lance's cleanup removes those that a crash left in `_versions/`.
inline constexpr std::string_view kTemporaryPrefix = ".tmp";

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// A file or folder, named as `openat` and its relatives need it: by an open folder and a path.
struct Place {
  /// The folder that holds this one. The parent of `base` is taken to be `base` itself.
  Place parent() const;
  Place child(std::string_view name) const;

  /// An open folder, which someone else owns.
  int base = AT_FDCWD;
  /// Relative to `base`, unless it is absolute.
  std::string path;
  /// The path of `base`, for messages.
  std::string_view base_path;
};

/// The full path.
std::string describe(const Place& place);
/// The status for what `errno` holds now.
absl::Status last_error(std::string_view action, const Place& place);

/// Opens without blocking, so that a named pipe in a file's place cannot hang the thread.
absl::StatusOr<Descriptor> open_at(const Place& place, int flags);
/// Opens a file for writing, and makes the folders above it as needed.
absl::StatusOr<Descriptor> make_file(const Place& place, int flags);

absl::StatusOr<std::uint64_t> measure_file(const Place& place);
absl::StatusOr<Contents> read_file(const Place& place, Range range);
absl::Status write_pieces(const Descriptor& file, const Pieces& pieces, const Place& place);
/// Closes a file and checks the result, since a network filesystem may report a failed write only
/// then.
absl::Status close_written(Descriptor file, const Place& place);

/// Gives a small file the new contents if they differ in at most one byte, since no reader can see
/// such a write half done. Otherwise it returns false, and leaves the file as it was.
bool patch_one_byte(const Place& place, std::string_view contents);
/// Lets the kernel drop a file from the page cache, apart from pages that are not yet on the disk.
void drop_from_cache(const Place& place);

/// Calls `visit(name, is_folder)` for what a folder holds, in no order, and without temporary
/// files.
absl::Status visit_folder(const Place& place,
                          absl::FunctionRef<void(std::string_view, bool)> visit);

/// Calls `visit` with the path, from the folder on, of each regular file under it that was last
/// written before `time`.
absl::Status visit_old_files(const Place& folder, absl::Time time,
                             absl::FunctionRef<void(std::string_view)> visit);

/// What `visit_folder` finds.
struct Children {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};
absl::StatusOr<Children> scan_folder(const Place& place);

/// Removes a folder with all that is under it. It starts again if others change it meanwhile.
absl::Status remove_tree(const Place& folder);

/// Whether `file` is on a filesystem where `syncfs` reaches every file, and each file can then be
/// asked whether its write failed.
bool can_sync_whole_filesystem(const Descriptor& file);
/// Whether `folder` is on a filesystem that changes only through this kernel, so that inotify sees
/// every change. A network or FUSE one does not.
bool can_watch(const Descriptor& folder);

}  // namespace tiltyard::io::local
