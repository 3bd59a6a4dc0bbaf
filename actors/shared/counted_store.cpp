#include "actors/shared/counted_store.h"

#include <utility>

namespace tiltyard::actors {
namespace {

class CountedStore final : public io::Store {
 public:
  CountedStore(std::shared_ptr<io::Store> store, std::shared_ptr<Metrics> metrics)
      : store_(std::move(store)), metrics_(std::move(metrics)) {}

  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) override {
    metrics_->count(Request::kRead, 1);
    store_->read(std::move(path), range, std::move(done));
  }
  void read_each(std::vector<std::string> paths, io::Range range,
                 Done<std::vector<absl::StatusOr<io::Contents>>> done) override {
    metrics_->count(Request::kRead, paths.size());
    store_->read_each(std::move(paths), range, std::move(done));
  }
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override {
    metrics_->count(Request::kMeasure, paths.size());
    store_->measure(std::move(paths), std::move(done));
  }
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) override {
    metrics_->count(Request::kList, 1);
    store_->list(std::move(listing), std::move(done));
  }
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override {
    metrics_->count(Request::kSync, paths.size());
    store_->sync(std::move(paths), std::move(done));
  }
  void write(std::vector<io::File> files, Done<absl::Status> done) override {
    metrics_->count(Request::kWrite, files.size());
    store_->write(std::move(files), std::move(done));
  }
  void prepare(const io::File& file) override { store_->prepare(file); }
  void create(io::File file, Done<absl::Status> done) override {
    metrics_->count(Request::kCreate, 1);
    store_->create(std::move(file), std::move(done));
  }
  bool copies_excerpts() const override { return store_->copies_excerpts(); }
  void hint(io::File file, Done<absl::Status> done) override {
    store_->hint(std::move(file), std::move(done));
  }
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override {
    metrics_->count(Request::kRemove, paths.size());
    store_->remove(std::move(paths), std::move(done));
  }
  void remove_folder(std::string folder, Done<absl::Status> done) override {
    store_->remove_folder(std::move(folder), std::move(done));
  }

 private:
  std::shared_ptr<io::Store> store_;
  std::shared_ptr<Metrics> metrics_;
};

}  // namespace

std::shared_ptr<io::Store> counted_store(std::shared_ptr<io::Store> store,
                                         std::shared_ptr<Metrics> metrics) {
  return std::make_shared<CountedStore>(std::move(store), std::move(metrics));
}

}  // namespace tiltyard::actors
