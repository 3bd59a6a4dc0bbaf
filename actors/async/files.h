// A store as coroutines see it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "actors/async/pending.h"
#include "io/store.h"

namespace tiltyard::actors {

/// Bytes that do not decode may have been spoilt on their way, so a file is read this many times
/// before it is taken for damaged.
inline constexpr int kReadsBeforeDamage = 3;

/// Each call starts at once, and means what it does in `io::Store`.
class Files {
 public:
  Files(std::shared_ptr<io::Store> store, Post post)
      : store_(std::move(store)), post_(std::move(post)) {}

  Pending<absl::StatusOr<io::Contents>> read(std::string path, io::Range range) const;
  Pending<std::vector<absl::StatusOr<std::uint64_t>>> measure(std::vector<std::string> paths) const;
  Pending<absl::StatusOr<std::vector<io::Entry>>> list(io::Listing listing) const;
  Pending<std::vector<absl::Status>> sync(std::vector<std::string> paths) const;
  Pending<absl::Status> write(std::vector<io::File> files) const;
  void prepare(const io::File& file) const { store_->prepare(file); }
  Pending<absl::Status> create(io::File file) const;
  Pending<absl::Status> hint(io::File file) const;
  Pending<absl::Status> remove(std::vector<std::string> paths) const;

 private:
  template <class Result, class Method, class... Args>
  Pending<Result> call(Method method, Args... args) const;

  std::shared_ptr<io::Store> store_;
  Post post_;
};

}  // namespace tiltyard::actors
