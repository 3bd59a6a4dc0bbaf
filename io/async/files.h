// A store as coroutines see it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "io/async/pending.h"
#include "io/store/store.h"

namespace tiltyard::io {

/// Bytes that do not decode may have been spoilt on their way, so a file is read this many times
/// before it is taken for damaged.
inline constexpr int kReadsBeforeDamage = 3;

/// The error of a read of a whole file, which includes getting fewer bytes than the file has.
inline absl::Status check_read_whole(const absl::StatusOr<Contents>& file,
                                     const std::string& path) {
  if (!file.ok() || file->bytes.size() == file->file_size) return file.status();
  return absl::UnavailableError(path + " was read cut short");
}

/// Each call starts at once, and means what it does in `Store`. The one folder that a table's store
/// pins is `_versions/`, so its loss is reported as `core::table_replaced`.
class Files {
 public:
  Files(std::shared_ptr<Store> store, Post post)
      : store_(std::move(store)), post_(std::move(post)) {}

  Pending<absl::StatusOr<Contents>> read(std::string path, Range range) const;
  Pending<std::vector<absl::StatusOr<Contents>>> read_each(std::vector<std::string> paths,
                                                           Range range) const;
  Pending<std::vector<absl::StatusOr<std::uint64_t>>> measure(std::vector<std::string> paths) const;
  Pending<absl::StatusOr<std::vector<Entry>>> list(Listing listing) const;
  Pending<std::vector<absl::Status>> sync(std::vector<std::string> paths) const;
  Pending<absl::Status> write(std::vector<File> files) const;
  void prepare(const File& file) const { store_->prepare(file); }
  Pending<absl::Status> create(File file) const;
  bool copies_excerpts() const { return store_->copies_excerpts(); }
  Pending<absl::Status> hint(File file) const;
  Pending<absl::Status> remove(std::vector<std::string> paths) const;
  Pending<absl::Status> remove_folder(std::string folder) const;

 private:
  template <class Result, class Method, class... Args>
  Pending<Result> call(Method method, Args... args) const;

  std::shared_ptr<Store> store_;
  Post post_;
};

}  // namespace tiltyard::io
