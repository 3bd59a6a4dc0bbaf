#include "simulations/storage/intercepted_store.h"

#include <type_traits>

namespace tiltyard::sim {
namespace {

using Paths = std::vector<std::string>;

absl::Status error_in(const absl::Status& status) { return status; }

template <class Value>
absl::Status error_in(const absl::StatusOr<Value>& result) {
  return result.status();
}

template <class Result>
absl::Status error_in(const std::vector<Result>& results) {
  absl::Status first;
  for (const Result& result : results) {
    if (first.ok() || (absl::IsNotFound(first) && !result.ok())) first = error_in(result);
  }
  return first;
}

/// `start(store, paths, done)` makes the call.
template <class Result, class Start>
class RequestFor final : public Request {
 public:
  RequestFor(std::string_view method, Paths paths, io::Store::Done<Result> done, Start start)
      : Request(method, std::move(paths)), done_(std::move(done)), start_(std::move(start)) {}

  void run(io::Store& store, Landed landed) override {
    start_(store, paths, [this, landed = std::move(landed)](Result result) {
      result_ = std::move(result);
      landed(error_in(result_));
    });
  }

  void edit_bytes(const Edit& edit) override {
    if constexpr (std::is_same_v<Result, absl::StatusOr<io::Contents>>) {
      if (result_.ok()) edit(paths[0], result_->bytes);
    } else if constexpr (std::is_same_v<Result, std::vector<absl::StatusOr<io::Contents>>>) {
      for (std::size_t i = 0; i < result_.size(); ++i) {
        if (result_[i].ok()) edit(paths[i], result_[i]->bytes);
      }
    }
  }

  void answer() override { std::exchange(done_, nullptr)(std::move(result_)); }

  void fail(const absl::Status& error) override {
    if constexpr (std::is_convertible_v<absl::Status, Result>) {
      std::exchange(done_, nullptr)(error);
    } else {
      std::exchange(done_, nullptr)(Result(paths.size(), error));
    }
  }

 private:
  io::Store::Done<Result> done_;
  Start start_;
  Result result_;
};

template <class Result, class Start>
RequestPtr request_for(std::string_view method, Paths paths, io::Store::Done<Result> done,
                       Start start) {
  return std::make_shared<RequestFor<Result, Start>>(method, std::move(paths), std::move(done),
                                                     std::move(start));
}

/// A braced list would copy it.
Paths one_path(std::string path) {
  Paths paths;
  paths.push_back(std::move(path));
  return paths;
}

}  // namespace

void InterceptedStore::read(std::string path, io::Range range,
                            Done<absl::StatusOr<io::Contents>> done) {
  send(request_for("read", one_path(std::move(path)), std::move(done),
                   [range](Store& store, const Paths& paths, auto landed) {
                     store.read(paths[0], range, std::move(landed));
                   }));
}

void InterceptedStore::read_each(Paths paths, io::Range range,
                                 Done<std::vector<absl::StatusOr<io::Contents>>> done) {
  send(request_for("read_each", std::move(paths), std::move(done),
                   [range](Store& store, const Paths& all, auto landed) {
                     store.read_each(all, range, std::move(landed));
                   }));
}

void InterceptedStore::measure(Paths paths, Done<std::vector<absl::StatusOr<std::uint64_t>>> done) {
  send(request_for("measure", std::move(paths), std::move(done), std::mem_fn(&Store::measure)));
}

void InterceptedStore::list(io::Listing listing,
                            Done<absl::StatusOr<std::vector<io::Entry>>> done) {
  send(request_for("list", one_path(listing.folder), std::move(done),
                   [listing](Store& store, const Paths& /*paths*/, auto landed) {
                     store.list(listing, std::move(landed));
                   }));
}

void InterceptedStore::sync(Paths paths, Done<std::vector<absl::Status>> done) {
  send(request_for("sync", std::move(paths), std::move(done), std::mem_fn(&Store::sync)));
}

void InterceptedStore::write(std::vector<io::File> files, Done<absl::Status> done) {
  Paths paths;
  paths.reserve(files.size());
  for (const io::File& file : files) paths.push_back(file.path);
  send(request_for(
      "write", std::move(paths), std::move(done),
      [files = std::move(files)](Store& store, const Paths& /*paths*/, auto landed) mutable {
        store.write(std::move(files), std::move(landed));
      }));
}

void InterceptedStore::create(io::File file, Done<absl::Status> done) {
  send(request_for("create", one_path(file.path), std::move(done),
                   [file](Store& store, const Paths& /*paths*/, auto landed) {
                     store.create(file, std::move(landed));
                   }));
}

void InterceptedStore::hint(io::File file, Done<absl::Status> done) {
  send(request_for(
      "hint", one_path(std::move(file.path)), std::move(done),
      [contents = std::move(file.contents)](Store& store, const Paths& paths, auto landed) {
        store.hint({paths[0], contents}, std::move(landed));
      }));
}

void InterceptedStore::remove(Paths paths, Done<absl::Status> done) {
  send(request_for("remove", std::move(paths), std::move(done), std::mem_fn(&Store::remove)));
}

void InterceptedStore::remove_folder(std::string folder, Done<absl::Status> done) {
  send(request_for("remove_folder", one_path(std::move(folder)), std::move(done),
                   [](Store& store, const Paths& paths, auto landed) {
                     store.remove_folder(paths[0], std::move(landed));
                   }));
}

}  // namespace tiltyard::sim
