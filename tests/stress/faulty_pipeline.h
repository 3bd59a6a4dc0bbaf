// The actors on real threads, over a store that a test controls.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <utility>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/pipeline.h"
#include "core/format/paths.h"
#include "io/store/storage.h"
#include "tests/stress/live_table.h"
#include "tests/support/faulty_store.h"

namespace tiltyard::testing {

/// A coordinator's pipeline, without the public API, which has no way to take a store.
class FaultyPipeline {
 public:
  FaultyPipeline(caf::actor_system& system, std::shared_ptr<io::Store> disk, std::uint64_t seed)
      : store_(std::make_shared<FaultyStore>(std::move(disk), seed)),
        pipeline_(system, {.store = store_,
                           .clock = &io::system_clock(),
                           .entropy = &io::system_entropy(),
                           .log = [](Severity /*severity*/, const std::string& /*message*/) {},
                           .tuning = {.snapshots_kept = 4, .archive_records = 16}}) {
    auto loaded = std::make_shared<std::promise<absl::Status>>();
    pipeline_.refresh([loaded](const absl::Status& status) { loaded->set_value(status); });
    EXPECT_EQ(loaded->get_future().get(), absl::OkStatus());
  }

  FaultyStore& store() { return *store_; }
  Statistics statistics() const { return pipeline_.statistics(); }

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
  std::shared_ptr<FaultyStore> store_;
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
  std::unique_ptr<FaultyPipeline> start(std::uint64_t seed,
                                        const char* pinned_folder = core::kVersionsFolder) {
    auto disk = storage_.open(location_, {.sync = false, .pinned_folder = pinned_folder});
    return std::make_unique<FaultyPipeline>(system_, disk.value(), seed);
  }

  io::Storage storage_{3};
  ThreeThreads config_;
  caf::actor_system system_{config_};
};

}  // namespace tiltyard::testing
