// System calls, with errors as `Store` reports them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <fcntl.h>

#include "io/store/store.h"

namespace tiltyard::io::local {

/// Files are written under such a name before they get their own. Listings leave them out, and
/// Lance's cleanup removes those that a crash left in `_versions/`.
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

/// A file or folder, as the `*at` calls reach it.
struct Place {
  /// The folder that holds it. That of `base` itself is `base`.
  Place parent() const;
  Place child(std::string_view name) const;

  /// An open folder, which someone else owns.
  int base = AT_FDCWD;
  /// From `base`, unless it is absolute.
  std::string path;
  /// The path of `base`, for messages.
  std::string_view base_path;
};

/// The full path.
std::string describe(const Place& place);
/// The status for what `errno` holds now.
absl::Status last_error(std::string_view action, const Place& place);

/// Never waits for the other end of a pipe.
absl::StatusOr<Descriptor> open_at(const Place& place, int flags);
/// Opens a file for writing, and makes the folders above it as needed.
absl::StatusOr<Descriptor> make_file(const Place& place, int flags);

absl::StatusOr<std::uint64_t> measure_file(const Place& place);
absl::StatusOr<Contents> read_file(const Place& place, Range range);
absl::Status write_pieces(const Descriptor& file, const Pieces& pieces, const Place& place);
/// A network filesystem may report a failed write no earlier than this.
absl::Status close_written(Descriptor file, const Place& place);

/// Gives a small file the new contents if that takes writing one byte, which no reader can see half
/// done. False, with the file as it was, if it does not.
bool patch_one_byte(const Place& place, std::string_view contents);
/// Lets the kernel reuse the memory that caches a file, as far as that is on the disk.
void drop_from_cache(const Place& place);

/// What a folder holds, in no order, and without temporary files.
struct Children {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};
absl::StatusOr<Children> scan_folder(const Place& place);

/// Whether this kernel makes every change to the filesystem that holds `file`, so that inotify
/// misses none and `syncfs` reaches all.
bool is_on_plain_filesystem(const Descriptor& file);

}  // namespace tiltyard::io::local
