#include "io/store/local/local_store.h"

#include <exception>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/store/local/disk.h"

namespace tiltyard::io::local {
namespace {

/// The result of a call that failed as a whole: `status`, or one copy of it for each path.
template <class Result, class Subject>
Result failed_call(const absl::Status& status, const Subject& subject) {
  if constexpr (std::is_convertible_v<absl::Status, Result>) {
    return status;
  } else {
    return Result(subject.size(), status);
  }
}

class LocalStore final : public Store {
 public:
  LocalStore(std::shared_ptr<Disk> disk, std::shared_ptr<ThreadPool> pool)
      : disk_(std::move(disk)), pool_(std::move(pool)) {}

  void read(std::string path, Range range, Done<absl::StatusOr<Contents>> done) override {
    run(std::move(done), &Disk::read, std::move(path), range);
  }
  void read_each(std::vector<std::string> paths, Range range,
                 Done<std::vector<absl::StatusOr<Contents>>> done) override {
    run(std::move(done), &Disk::read_each, std::move(paths), range);
  }
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override {
    run(std::move(done), &Disk::measure, std::move(paths));
  }
  void list(Listing listing, Done<absl::StatusOr<std::vector<Entry>>> done) override {
    // A listing follows every put, and answering it from memory takes less time than waking a
    // thread.
    if (auto entries = disk_->try_list_cached(listing)) {
      done(*std::move(entries));
    } else {
      run(std::move(done), &Disk::list, std::move(listing));
    }
  }
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override {
    run(std::move(done), &Disk::sync, std::move(paths));
  }
  void write(std::vector<File> files, Done<absl::Status> done) override {
    run(std::move(done), &Disk::write, std::move(files));
  }
  void prepare(const File& file) override {
    pool_->run([disk = disk_, work = disk_->prepare(file)](ThreadPool::Dispatch dispatch) {
      try {
        if (dispatch == ThreadPool::Dispatch::kAccepted) work();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `create` will say so.
      }
    });
  }
  void create(File file, Done<absl::Status> done) override {
    run(std::move(done), &Disk::create, std::move(file));
  }
  bool copies_excerpts() const override { return true; }

  void hint(File file, Done<absl::Status> done) override {
    run(std::move(done), &Disk::hint, std::move(file));
  }
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override {
    run(std::move(done), &Disk::remove, std::move(paths));
  }
  void remove_folder(std::string folder, Done<absl::Status> done) override {
    run(std::move(done), &Disk::remove_folder, std::move(folder));
  }

 private:
  template <class Result, class Method, class Subject, class... More>
  void run(Done<Result> done, Method method, Subject subject, More... more) {
    auto call = [disk = disk_, method, subject = std::move(subject),
                 more...](ThreadPool::Dispatch dispatch) {
      if (dispatch == ThreadPool::Dispatch::kPoolStopped) {
        return failed_call<Result>(absl::CancelledError("storage is closed"), subject);
      }
      try {
        return std::invoke(method, *disk, subject, more...);
      } catch (const std::exception& error) {  // Most likely out of memory.
        return failed_call<Result>(absl::InternalError(error.what()), subject);
      }
    };
    pool_->run([call = std::move(call), done = std::move(done)](ThreadPool::Dispatch dispatch) {
      done(call(dispatch));
    });
  }

  std::shared_ptr<Disk> disk_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace

std::shared_ptr<Store> open_store(std::string root, const StoreOptions& options,
                                  std::shared_ptr<ThreadPool> pool,
                                  std::shared_ptr<Watcher> watcher) {
  return std::make_shared<LocalStore>(
      std::make_shared<Disk>(std::move(root), options, std::move(watcher)), std::move(pool));
}

}  // namespace tiltyard::io::local
