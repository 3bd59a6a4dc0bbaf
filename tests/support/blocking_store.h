// A store's calls as plain functions that wait for their answers.
#pragma once

#include <cstdint>
#include <future>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "io/store/store.h"

namespace tiltyard::testing {

class BlockingStore {
  template <class Result, class Method, class... Args>
  Result wait(Method method, Args... args) const {
    const auto answer = std::make_shared<std::promise<Result>>();
    std::future<Result> future = answer->get_future();
    ((*store_).*method)(std::move(args)...,
                        [answer](Result result) { answer->set_value(std::move(result)); });
    return future.get();
  }

 public:
  using Paths = std::vector<std::string>;

  explicit BlockingStore(std::shared_ptr<io::Store> store) : store_(std::move(store)) {}

  const std::shared_ptr<io::Store>& get() const { return store_; }

  absl::StatusOr<io::Contents> read(std::string path, io::Range range) const {
    return wait<absl::StatusOr<io::Contents>>(&io::Store::read, std::move(path), range);
  }
  /// The whole file.
  absl::StatusOr<std::string> read(std::string path) const {
    auto contents =
        read(std::move(path), io::Range::whole(std::numeric_limits<std::uint64_t>::max()));
    if (!contents.ok()) return contents.status();
    return std::move(contents->bytes);
  }
  std::vector<absl::StatusOr<io::Contents>> read_each(Paths paths, io::Range range) const {
    return wait<std::vector<absl::StatusOr<io::Contents>>>(&io::Store::read_each, std::move(paths),
                                                           range);
  }
  std::vector<absl::StatusOr<std::uint64_t>> measure(Paths paths) const {
    return wait<std::vector<absl::StatusOr<std::uint64_t>>>(&io::Store::measure, std::move(paths));
  }
  absl::StatusOr<std::vector<io::Entry>> list(io::Listing listing) const {
    return wait<absl::StatusOr<std::vector<io::Entry>>>(&io::Store::list, std::move(listing));
  }
  /// Throws if the listing fails.
  Paths names(io::Listing listing) const {
    const std::vector<io::Entry> entries = list(std::move(listing)).value();
    Paths names;
    names.reserve(entries.size());
    for (const io::Entry& entry : entries) names.push_back(entry.name);
    return names;
  }
  std::vector<absl::Status> sync(Paths paths) const {
    return wait<std::vector<absl::Status>>(&io::Store::sync, std::move(paths));
  }
  absl::Status write(std::vector<io::File> files) const {
    return wait<absl::Status>(&io::Store::write, std::move(files));
  }
  absl::Status write(std::string path, std::string bytes) const {
    return write({{std::move(path), io::one_piece(std::move(bytes))}});
  }
  absl::Status create(io::File file) const {
    return wait<absl::Status>(&io::Store::create, std::move(file));
  }
  absl::Status create(std::string path, std::string bytes) const {
    return create({std::move(path), io::one_piece(std::move(bytes))});
  }
  absl::Status hint(std::string path, std::string bytes) const {
    return wait<absl::Status>(&io::Store::hint,
                              io::File{std::move(path), io::one_piece(std::move(bytes))});
  }
  absl::Status remove(Paths paths) const {
    return wait<absl::Status>(&io::Store::remove, std::move(paths));
  }
  absl::Status remove_folder(std::string folder) const {
    return wait<absl::Status>(&io::Store::remove_folder, std::move(folder));
  }

 private:
  std::shared_ptr<io::Store> store_;
};

}  // namespace tiltyard::testing
