// The actors of one table, as the public API and the simulator drive them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <absl/status/status.h>

#include "actors/environment.h"
#include "actors/shared/visible_head.h"
#include "core/change/change.h"
#include "core/table/head.h"
#include "tiltyard/outcome.h"
#include "tiltyard/statistics.h"
#include "tiltyard/transaction.h"

namespace caf {
class actor_system;
}

namespace tiltyard::actors {

struct UpkeepRequest;

struct Submission {
  /// One transaction, or the several of an atomic commit.
  std::vector<Transaction> transactions;
  CommitOptions options;
  /// Starts the next epoch. Its one transaction is an empty UpdateConfig.
  bool take_over = false;
  /// Called exactly once, perhaps on an actor's thread, so it must not block.
  std::function<void(Outcome)> done;
  /// From a staging area: the change of each transaction, as `core::Stages::steps` gives them.
  std::vector<core::ChangePtr> steps;
};

/// Safe on any thread. No call blocks, and callbacks run on actors' threads.
class Pipeline {
 public:
  /// Spawns the actors. Call `refresh` to load the table.
  Pipeline(caf::actor_system& system, Environment environment);
  Pipeline(const Pipeline&) = delete;
  Pipeline(Pipeline&&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  Pipeline& operator=(Pipeline&&) = delete;
  /// Stops.
  ~Pipeline();

  /// Queues the submissions together, in order. Those past the limits fail before this returns.
  void submit(std::vector<Submission> submissions);

  /// Finds the newest version, and then calls `done`.
  void refresh(std::function<void(absl::Status)> done);
  /// Its completion has an error if the pipeline is closed.
  void ask_upkeep(const UpkeepRequest& request);

  /// The newest version seen, which includes every commit that has been answered.
  core::StatePtr head() const { return full_head().state; }
  core::Head full_head() const;
  /// Where the head is published, for a listener. It may outlive the pipeline.
  std::shared_ptr<VisibleHead> visible_head() const;
  /// Not OK once the pipeline has failed for good, as it does when the table is dropped.
  absl::Status health() const;

  /// Refuses new work, drains for at most `grace`, archives the log, and then calls `done`.
  void close(Duration grace, std::function<void()> done);

  /// Ends the actors wherever they are. Whatever still waits is answered. From then on the pipeline
  /// refuses all work, and may outlive the actor system.
  void stop();
  /// Stops, to simulate the death of the process. Its caller lives on only in the simulation, and
  /// must not be kept in a loop of retries, so no later refusal is `retryable`.
  void crash();

  Statistics statistics() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tiltyard::actors
