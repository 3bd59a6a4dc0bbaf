// A file that is written under a temporary name, to be linked or renamed into place.
#pragma once

#include <mutex>

#include <absl/status/statusor.h>

#include "io/store/local/posix.h"
#include "io/store/local/root.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// The temporary name is removed when this object is destroyed. Safe on any thread.
class TemporaryFile {
 public:
  /// Nothing is written yet. `root` must outlive this.
  TemporaryFile(const Root& root, File file, bool durable)
      : root_(&root), file_(std::move(file)), durable_(durable) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile(TemporaryFile&&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  TemporaryFile& operator=(TemporaryFile&&) = delete;
  ~TemporaryFile() { remove(); }

  const std::string& path() const { return file_.path; }
  /// Whether this was made for the same path and the very same pieces, compared by pointer.
  bool matches(const File& file) const {
    return file.path == file_.path && file.contents == file_.contents &&
           file.excerpts == file_.excerpts;
  }

  /// Writes the temporary file in the folder of the final one, and returns where it is. Only the
  /// first call writes. Later ones wait for it, and return the same result.
  absl::StatusOr<Place> write();
  /// Removes the temporary name. Later calls to `write` fail.
  void remove();

 private:
  absl::StatusOr<Place> write_once() const;

  const Root* root_;
  const File file_;
  const bool durable_;
  std::mutex mutex_;
  bool written_ = false;
  absl::StatusOr<Place> place_;
};

}  // namespace tiltyard::io::local
