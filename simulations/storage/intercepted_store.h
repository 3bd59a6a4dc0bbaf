// A store that turns every call into one kind of value, so that a subclass can treat all alike.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/store/store.h"

namespace tiltyard::sim {

/// One call. It can be run on another store, and answered, in either order and on any thread.
class Request {
 public:
  /// Gets the error in the result. Of several it gets the first, but NotFound only if all are that.
  using Landed = std::function<void(const absl::Status&)>;
  using Edit = std::function<void(const std::string& path, std::string& bytes)>;

  Request(std::string_view method, std::vector<std::string> paths)
      : method(method), paths(std::move(paths)) {}
  virtual ~Request() = default;

  /// Makes the call, and keeps its result. `landed` must keep the request alive.
  virtual void run(io::Store& store, Landed landed) = 0;
  /// Changes the bytes that were read, if any were.
  virtual void edit_bytes(const Edit& edit) = 0;
  /// Call one of these, once. The first gives the result that was kept.
  virtual void answer() = 0;
  virtual void fail(const absl::Status& error) = 0;

  std::string_view first_path() const { return paths.empty() ? "" : std::string_view(paths[0]); }

  /// The name of the `io::Store` method.
  const std::string_view method;
  /// The folder, for a listing.
  const std::vector<std::string> paths;
};

using RequestPtr = std::shared_ptr<Request>;

class InterceptedStore : public io::Store {
 public:
  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) final;
  void read_each(std::vector<std::string> paths, io::Range range,
                 Done<std::vector<absl::StatusOr<io::Contents>>> done) final;
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) final;
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) final;
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) final;
  void write(std::vector<io::File> files, Done<absl::Status> done) final;
  void create(io::File file, Done<absl::Status> done) final;
  void hint(io::File file, Done<absl::Status> done) final;
  void remove(std::vector<std::string> paths, Done<absl::Status> done) final;
  void remove_folder(std::string folder, Done<absl::Status> done) final;

 private:
  virtual void send(RequestPtr request) = 0;
};

}  // namespace tiltyard::sim
