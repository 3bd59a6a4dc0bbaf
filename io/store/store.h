// Asynchronous storage for the files under one root.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/base/pieces.h"

namespace tiltyard::io {

using core::Pieces;
using core::size_of;

inline Pieces one_piece(std::string bytes) {
  return {std::make_shared<const std::string>(std::move(bytes))};
}

/// Bytes of a stored file that were read and checked, and are not kept in memory.
struct Excerpt {
  Excerpt(std::string path, std::uint64_t offset, std::string_view bytes);
  friend bool operator==(const Excerpt&, const Excerpt&) = default;

  std::string path;
  std::uint64_t offset;
  std::uint64_t length;
  /// Of the bytes as they were read. It means nothing to another process.
  std::size_t hash;
};

struct File {
  std::string path;
  Pieces contents;
  /// They follow `contents`. Only `create` takes any, and only if `Store::copies_excerpts`.
  std::vector<Excerpt> excerpts;
};

/// Which bytes to read. A range that passes the end of the file is cut there.
struct Range {
  enum class Kind : std::uint8_t { kWhole, kFrom, kLast };

  /// A file longer than `limit` is not read: the answer is OutOfRange.
  static Range whole(std::uint64_t limit) { return {Kind::kWhole, 0, limit}; }
  static Range from(std::uint64_t offset, std::uint64_t length) {
    return {Kind::kFrom, offset, length};
  }
  static Range last(std::uint64_t length) { return {Kind::kLast, 0, length}; }

  /// The same bytes as a `from` range that lies wholly inside the file.
  absl::StatusOr<Range> within(std::uint64_t file_size, const std::string& path) const;

  Kind kind;
  std::uint64_t offset;
  std::uint64_t length;
};

struct Contents {
  std::string bytes;
  std::uint64_t file_size = 0;
};

/// For stores that copy excerpts: reads each again, and passes it to `append`. It stops with
/// DataLoss at one whose bytes have changed.
absl::Status copy_excerpts(
    const std::vector<Excerpt>& excerpts,
    absl::FunctionRef<absl::StatusOr<Contents>(const std::string& path, Range)> read,
    absl::FunctionRef<absl::Status(Pieces::value_type)> append);

struct Listing {
  std::string folder;
  /// Only names that sort after this one.
  std::string after;
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  /// Makes it a search for old files: only those that were last written before this, but at any
  /// depth under the folder, and with the temporary files that other listings hide. Links are
  /// neither followed nor listed.
  std::optional<absl::Time> written_before;
};

struct Entry {
  std::string name;
  /// Changes when the file is replaced by other bytes. An empty tag means that it is not known.
  std::string tag;
};

/// Every call returns at once, and is safe on any thread. Its callback runs exactly once, on any
/// thread and perhaps before the call returns, and must neither block nor throw. Calls in flight
/// together may take effect in any order.
///
/// Paths are relative to the root, and folders appear as needed. The two reads, `measure` and
/// `sync` also take an absolute path or a URI of the store's own kind. Errors name the path. Their
/// codes:
/// - NotFound: there is no such file.
/// - ResourceExhausted, PermissionDenied: the store is full, or refuses. Nothing was created.
/// - FailedPrecondition: the pinned folder was removed or replaced. Nothing was created.
/// - InvalidArgument, Unimplemented: the store cannot do that. Nothing was created.
/// - Any other: the call may have taken effect, or may yet do so.
class Store {
 public:
  template <class Result>
  using Done = std::function<void(Result)>;

  Store() = default;
  Store(const Store&) = delete;
  Store(Store&&) = delete;
  Store& operator=(const Store&) = delete;
  Store& operator=(Store&&) = delete;
  virtual ~Store() = default;

  virtual void read(std::string path, Range range, Done<absl::StatusOr<Contents>> done) = 0;

  /// The same range of each file, in order. It costs far less than a `read` of each.
  virtual void read_each(std::vector<std::string> paths, Range range,
                         Done<std::vector<absl::StatusOr<Contents>>> done) = 0;

  /// The size of each file, in order.
  virtual void measure(std::vector<std::string> paths,
                       Done<std::vector<absl::StatusOr<std::uint64_t>>> done) = 0;

  /// The files directly in a folder, in byte order of name. A missing folder has none. It shows
  /// every change that finished before the call, by any process.
  virtual void list(Listing listing, Done<absl::StatusOr<std::vector<Entry>>> done) = 0;

  /// Makes files that others wrote durable, along with their names. A folder stands for everything
  /// under it. Gives a status for each path, in order. A store that has nothing to sync, such as
  /// S3, does not check that the files exist.
  ///
  /// DataLoss means that the disk failed to take a file's bytes, in this call or an earlier one.
  /// That file is never called durable until it has been written again.
  virtual void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) = 0;

  /// Writes files that nobody reads until this succeeds, and makes them durable together. After any
  /// error, some of them may remain.
  virtual void write(std::vector<File> files, Done<absl::Status> done) = 0;

  /// Announces that `create` will probably be called with this path and these very pieces, so that
  /// the store can begin any work that no reader can see, such as writing a temporary file. The
  /// store may also assume that the files announced earlier are superseded, and drop them from its
  /// cache.
  virtual void prepare(const File& /*file*/) {}

  /// Put-if-absent: the file appears whole or not at all, and success means that it is durable.
  /// AlreadyExists means that the name is taken, perhaps by an earlier try of this very call.
  virtual void create(File file, Done<absl::Status> done) = 0;

  /// Whether `create` takes excerpts, with which a large file need never be in memory. If one
  /// cannot be read, or has changed, nothing is created.
  virtual bool copies_excerpts() const { return false; }

  /// Replaces a small advisory file, such as Lance's version hint, without making it durable. No
  /// reader sees it half written, though two calls at once may leave one byte of each. Object
  /// stores ignore the call.
  virtual void hint(File file, Done<absl::Status> done) = 0;

  /// Removes files durably. One that is already gone is no error.
  virtual void remove(std::vector<std::string> paths, Done<absl::Status> done) = 0;

  /// Removes a folder with all that is under it, and then the root if that is left empty. Files
  /// that are added meanwhile may stay. A link is removed, and not what it leads to.
  virtual void remove_folder(std::string folder, Done<absl::Status> done) = 0;
};

}  // namespace tiltyard::io
