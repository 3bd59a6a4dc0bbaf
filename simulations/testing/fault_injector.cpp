// `testing::FaultInjector`
#include <utility>

#include "api/platform.h"
#include "core/base/status.h"
#include "simulations/storage/threaded_store.h"
#include "simulations/testing/fault_chooser.h"
#include "simulations/testing/table_access.h"
#include "tiltyard/testing.h"

namespace tiltyard::testing {
namespace {

/// The system's, with faults in front of each store.
class FaultyPlatform final : public api::Platform {
 public:
  FaultyPlatform(const CoordinatorOptions& options, sim::ThreadedStore::Planner planner)
      : system_(api::start_system_platform(options)), planner_(std::move(planner)) {}

  absl::StatusOr<std::shared_ptr<io::Store>> open_store(const std::string& location,
                                                        const io::StoreOptions& options) override {
    ASSIGN_OR_RETURN(std::shared_ptr<io::Store> store, system_->open_store(location, options));
    return std::make_shared<sim::ThreadedStore>(std::move(store), planner_, delays_);
  }

  std::shared_ptr<actors::Pipeline> spawn(actors::Environment environment) override {
    return system_->spawn(std::move(environment));
  }

  void stop() override {
    delays_->stop();
    system_->stop();
  }

 private:
  std::unique_ptr<api::Platform> system_;
  sim::ThreadedStore::Planner planner_;
  std::shared_ptr<sim::DelayThread> delays_ = std::make_shared<sim::DelayThread>();
};

}  // namespace

struct FaultInjector::State {
  sim::Random random;
};

FaultInjector::FaultInjector(std::uint64_t seed)
    : state_(std::make_shared<State>(State{sim::Random(seed)})) {}

absl::StatusOr<Coordinator> FaultInjector::start(CoordinatorOptions options) {
  const auto planner = [chooser = faults_.chooser_, state = state_](const sim::Call& call) {
    return chooser->plan(call, state->random);
  };
  const auto start = [&planner](const CoordinatorOptions& checked) {
    return std::make_unique<FaultyPlatform>(checked, planner);
  };
  const api::PlatformOverride with_faults(api::PlatformOverride::Kind::kReal, start,
                                          io::system_entropy());
  return Coordinator::start(std::move(options));
}

absl::StatusOr<std::vector<Row>> FaultInjector::rows(std::string_view location,
                                                     std::optional<std::uint64_t> version,
                                                     const TableOptions& options) {
  io::Storage storage(1);
  ASSIGN_OR_RETURN(const auto store,
                   storage.open(location, {.settings = options.storage,
                                           .refresh_credentials = options.refresh_credentials}));
  return sim::read_rows(store, version);
}

}  // namespace tiltyard::testing
