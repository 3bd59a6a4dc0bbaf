#include "api/platform.h"

#include <atomic>
#include <utility>

#include "actors/shell.h"
#include "io/store/thread_pool.h"

namespace tiltyard::api {
namespace {

thread_local const PlatformOverride* current_override = nullptr;
std::atomic<int> simulating_threads = 0;

class SystemPlatform final : public Platform {
 public:
  explicit SystemPlatform(const CoordinatorOptions& options)
      : system_(actors::start_actor_system(options.actor_threads)),
        storage_(std::make_unique<io::Storage>(options.io_threads)),
        long_work_("tiltyard-work", 1, options.actor_threads) {}

  absl::StatusOr<std::shared_ptr<io::Store>> open_store(const std::string& location,
                                                        const io::StoreOptions& options) override {
    return storage_->open(location, options);
  }

  std::shared_ptr<actors::Pipeline> spawn(actors::Environment environment) override {
    environment.clock = &io::system_clock();
    environment.entropy = &io::system_entropy();
    environment.long_work = [this](std::function<void()> job) {
      long_work_.run([job = std::move(job)](io::ThreadPool::Dispatch /*dispatch*/) { job(); });
    };
    return std::make_shared<actors::Pipeline>(*system_, std::move(environment));
  }

  void stop() override {
    // Calls in flight hold the addresses of actors, which must not outlive their system.
    storage_.reset();
    long_work_.stop();
    system_.reset();
  }

 private:
  std::shared_ptr<caf::actor_system> system_;
  std::unique_ptr<io::Storage> storage_;
  io::ThreadPool long_work_;
};

}  // namespace

std::unique_ptr<Platform> start_system_platform(const CoordinatorOptions& options) {
  return std::make_unique<SystemPlatform>(options);
}

PlatformOverride::PlatformOverride(Kind kind, Start start, io::Entropy& entropy)
    : kind_(kind),
      start_(std::move(start)),
      entropy_(&entropy),
      outer_(std::exchange(current_override, this)) {
  if (kind_ == Kind::kSimulated) ++simulating_threads;
}

PlatformOverride::~PlatformOverride() {
  current_override = outer_;
  if (kind_ == Kind::kSimulated) --simulating_threads;
}

bool PlatformOverride::is_set() { return current_override != nullptr; }

absl::StatusOr<std::unique_ptr<Platform>> start_platform(const CoordinatorOptions& options) {
  if (current_override != nullptr) return current_override->start_(options);
  if (simulating_threads == 0) return start_system_platform(options);
  return absl::FailedPreconditionError(
      "another thread runs a simulation, and a coordinator on this one would write to real tables");
}

io::Entropy& thread_entropy() {
  return current_override != nullptr ? *current_override->entropy_ : io::system_entropy();
}

}  // namespace tiltyard::api
