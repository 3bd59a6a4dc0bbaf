// A store that keeps its files in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/store/store.h"

namespace tiltyard::io {

/// Every callback runs before its call returns. Like an object store, it tags its files and pins no
/// folder. Unlike one, it stores the files that are given to `hint`.
class MemoryStore final : public Store {
 public:
  /// An empty store, rooted at `memory://store`.
  MemoryStore();
  /// A view of the same files as `other`, from the URI `root`.
  MemoryStore(const MemoryStore& other, std::string root);

  void read(std::string path, Range range, Done<absl::StatusOr<Contents>> done) override;
  void read_each(std::vector<std::string> paths, Range range,
                 Done<std::vector<absl::StatusOr<Contents>>> done) override;
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override;
  void list(Listing listing, Done<absl::StatusOr<std::vector<Entry>>> done) override;
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override;
  void write(std::vector<File> files, Done<absl::Status> done) override;
  void create(File file, Done<absl::Status> done) override;
  bool copies_excerpts() const override { return true; }
  void hint(File file, Done<absl::Status> done) override;
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override;
  void remove_folder(std::string folder, Done<absl::Status> done) override;

 private:
  class Objects;

  std::shared_ptr<Objects> objects_;
  std::string root_;
};

}  // namespace tiltyard::io
