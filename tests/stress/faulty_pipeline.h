// The actors on real threads, over a store that a test controls.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/pipeline.h"
#include "core/format/paths.h"
#include "io/clock.h"
#include "io/store/storage.h"
#include "simulations/storage/threaded_store.h"
#include "simulations/testing/fault_chooser.h"
#include "tests/stress/live_table.h"
#include "tests/support/scripted_store.h"

namespace tiltyard::testing {

/// Longer than any test runs.
inline constexpr Duration kNotDuringTheTest = std::chrono::hours(1);

/// The system's clock, which a test can put forward instead of waiting. That wakes no actor, so
/// each notices the new time at its next message.
class SkippingClock final : public io::Clock {
 public:
  Duration wall() const override { return io::system_clock().wall(); }
  Duration steady() const override { return io::system_clock().steady() + skipped_.load(); }

  /// For one thread at a time.
  void skip(Duration span) { skipped_ = skipped_.load() + span; }

 private:
  std::atomic<Duration> skipped_ = Duration::zero();
};

/// A coordinator's pipeline, without the public API, which takes no script, clock or tuning.
///
/// It neither archives nor refreshes its head because a test runs slowly, so it makes the same
/// store calls on any machine. To have it do both, skip its clock by `kNotDuringTheTest`.
class FaultyPipeline {
 public:
  FaultyPipeline(caf::actor_system& system, const io::Clock& clock, std::shared_ptr<io::Store> disk,
                 std::uint64_t seed, TableOptions options)
      : store_(std::make_shared<ScriptedStore>(std::make_shared<sim::ThreadedStore>(
            std::move(disk),
            [chooser = chooser_, random = sim::Random(seed)](const sim::Call& call) mutable {
              return chooser->plan(call, random);
            },
            delays_))),
        pipeline_(system, {.store = store_,
                           .clock = &clock,
                           .entropy = &io::system_entropy(),
                           .log = [](Severity /*severity*/, const std::string& /*message*/) {},
                           .options = std::move(options),
                           .tuning = {.snapshots_kept = 4,
                                      .archive_records = 16,
                                      .archive_delay = kNotDuringTheTest,
                                      .max_head_age = kNotDuringTheTest}}) {
    auto loaded = std::make_shared<std::promise<absl::Status>>();
    pipeline_.refresh([loaded](const absl::Status& status) { loaded->set_value(status); });
    EXPECT_EQ(loaded->get_future().get(), absl::OkStatus());
  }

  FaultyPipeline(const FaultyPipeline&) = delete;
  FaultyPipeline& operator=(const FaultyPipeline&) = delete;
  /// A delayed call holds an actor's address, so it must not outlive the test.
  ~FaultyPipeline() {
    pipeline_.stop();
    delays_->stop();
  }

  ScriptedStore& store() { return *store_; }
  /// Strikes the calls that the script lets through.
  sim::FaultChooser& faults() { return *chooser_; }
  Statistics statistics() const { return pipeline_.statistics(); }
  std::uint64_t count_of(const std::string& event) const { return statistics().events.at(event); }

  std::future<Outcome> submit(const Transaction& transaction, const CommitOptions& options = {}) {
    auto outcome = std::make_shared<std::promise<Outcome>>();
    std::future<Outcome> future = outcome->get_future();
    pipeline_.submit({{.transactions = {transaction},
                       .options = options,
                       .done = [outcome](const Outcome& done) { outcome->set_value(done); }}});
    return future;
  }

  /// Submits again, as the outcomes advise, until one is final.
  Outcome insist(const Transaction& transaction) {
    Outcome outcome;
    for (int tries = 0; tries < 200; ++tries) {
      outcome = submit(transaction).get();
      const bool again =
          outcome.status == kFailed || (outcome.status == kUnknown && outcome.retryable);
      if (!again) break;
    }
    return outcome;
  }

  void close(Duration grace) {
    auto closed = std::make_shared<std::promise<void>>();
    pipeline_.close(grace, [closed] { closed->set_value(); });
    closed->get_future().wait();
  }

 private:
  std::shared_ptr<sim::FaultChooser> chooser_ = std::make_shared<sim::FaultChooser>();
  std::shared_ptr<sim::DelayThread> delays_ = std::make_shared<sim::DelayThread>();
  std::shared_ptr<ScriptedStore> store_;
  actors::Pipeline pipeline_;
};

class FaultyTable : public LiveTable {
 protected:
  struct ThreeThreads : caf::actor_system_config {
    ThreeThreads() {
      set("scheduler.policy", caf::atom("sharing"));
      set("scheduler.max-threads", 3);
    }
  };

  /// Without a pinned folder the store, like S3, cannot tell that the table was replaced.
  std::unique_ptr<FaultyPipeline> start(std::uint64_t seed, TableOptions options = {},
                                        const char* pinned_folder = core::kVersionsFolder) {
    auto disk = storage_.open(location_, {.sync = false, .pinned_folder = pinned_folder});
    return std::make_unique<FaultyPipeline>(system_, clock_, disk.value(), seed,
                                            std::move(options));
  }

  static bool puts_manifest(const StoreCall& call) {
    return call.kind == StoreCall::Kind::kCreate && call.touches(".manifest");
  }

  /// `fault` befalls the next put of a manifest, and the future says when that put is made. All
  /// other calls are left to the rates.
  static std::future<void> strike_next_put(ScriptedStore& store, const ScriptedFault& fault) {
    auto made = std::make_shared<std::promise<void>>();
    std::future<void> future = made->get_future();
    store.set_script(
        [made, fault, once = std::make_shared<std::atomic_flag>()](const StoreCall& call) {
          if (!puts_manifest(call) || once->test_and_set()) return std::optional<ScriptedFault>();
          made->set_value();
          return std::optional(fault);
        });
    return future;
  }

  SkippingClock clock_;
  io::Storage storage_{3};
  ThreeThreads config_;
  caf::actor_system system_{config_};
};

}  // namespace tiltyard::testing
