#include "actors/async/files.h"

namespace tiltyard::actors {

template <class Result, class Method, class... Args>
Pending<Result> Files::call(Method method, Args... args) const {
  Pending<Result> pending;
  std::invoke(method, *store_, std::move(args)..., pending.completion(post_));
  return pending;
}

Pending<absl::StatusOr<io::Contents>> Files::read(std::string path, io::Range range) const {
  return call<absl::StatusOr<io::Contents>>(&io::Store::read, std::move(path), range);
}

Pending<std::vector<absl::StatusOr<std::uint64_t>>> Files::measure(
    std::vector<std::string> paths) const {
  return call<std::vector<absl::StatusOr<std::uint64_t>>>(&io::Store::measure, std::move(paths));
}

Pending<absl::StatusOr<std::vector<io::Entry>>> Files::list(io::Listing listing) const {
  return call<absl::StatusOr<std::vector<io::Entry>>>(&io::Store::list, std::move(listing));
}

Pending<std::vector<absl::Status>> Files::sync(std::vector<std::string> paths) const {
  return call<std::vector<absl::Status>>(&io::Store::sync, std::move(paths));
}

Pending<absl::Status> Files::write(std::vector<io::File> files) const {
  return call<absl::Status>(&io::Store::write, std::move(files));
}

Pending<absl::Status> Files::create(io::File file) const {
  return call<absl::Status>(&io::Store::create, std::move(file));
}

Pending<absl::Status> Files::hint(io::File file) const {
  return call<absl::Status>(&io::Store::hint, std::move(file));
}

Pending<absl::Status> Files::remove(std::vector<std::string> paths) const {
  return call<absl::Status>(&io::Store::remove, std::move(paths));
}

}  // namespace tiltyard::actors
