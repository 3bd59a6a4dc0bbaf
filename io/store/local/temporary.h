// A file written under a name of its own, until it is linked or renamed into place.
#pragma once

#include <mutex>

#include <absl/status/statusor.h>

#include "io/store/local/posix.h"
#include "io/store/local/root.h"
#include "io/store/store.h"

namespace tiltyard::io::local {

/// Safe on any thread. Its name goes when it does.
class Temporary {
 public:
  /// Nothing is written yet. `root` must outlive this.
  Temporary(const Root& root, File file, bool durable)
      : root_(&root), file_(std::move(file)), durable_(durable) {}
  Temporary(const Temporary&) = delete;
  Temporary(Temporary&&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  Temporary& operator=(Temporary&&) = delete;
  ~Temporary() { remove(); }

  const std::string& path() const { return file_.path; }
  /// Whether it was made from the very same pieces.
  bool stands_for(const File& file) const {
    return file.path == file_.path && file.contents == file_.contents;
  }

  /// Writes it beside the file that it stands for, or waits for the thread that is doing so.
  absl::StatusOr<Place> write();
  /// It is not written again afterwards.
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
