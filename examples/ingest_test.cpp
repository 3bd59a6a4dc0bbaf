// A service that copies a queue of events into a table exactly once, tested through crashes.
// Link it with tiltyard::testing and GoogleTest.
#include <chrono>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <tiltyard/coordinator.h>
#include <tiltyard/testing.h>

namespace {

using namespace std::chrono_literals;
using tiltyard::testing::Fault;
using tiltyard::testing::Simulation;
using tiltyard::testing::Target;

// The service. It knows nothing of the simulation.

constexpr const char* kTable = "events.lance";

/// Stands for a broker. It outlives the service, and gives it whatever it has not acknowledged.
struct Queue {
  std::int64_t size = 20;
  std::int64_t acknowledged = 0;
};

using KeyMaker = std::function<std::string(std::int64_t event)>;

/// Runs until the queue is empty, or until it meets an error that calls for a restart.
void ingest(Queue& queue, const KeyMaker& key_of) {
  auto coordinator = tiltyard::Coordinator::start().value();
  const auto table = coordinator.open(kTable);
  while (table.ok() && queue.acknowledged < queue.size) {
    const std::int64_t event = queue.acknowledged;
    const auto rows = tiltyard::RowsBuilder({{"event", "int64"}}).add({event}).finish().value();
    const auto outcome = table->commit(tiltyard::Transaction::insert(rows).set_key(key_of(event)));
    if (outcome.committed()) {
      ++queue.acknowledged;
    } else if (!outcome.retryable) {
      return;
    }
  }
}

/// Every try of one event has the same key, so only one of them can commit.
std::string key_of_event(std::int64_t event) { return "event-" + std::to_string(event); }

// Its tests.

absl::Status check_each_event_once(const Simulation& simulation, const Queue& queue) {
  const auto rows = simulation.rows(kTable);
  if (!rows.ok()) return rows.status();
  std::vector<std::int64_t> found;
  for (const auto& row : *rows) found.push_back(row.at("event").as<std::int64_t>());
  std::vector<std::int64_t> wanted(queue.size);
  std::iota(wanted.begin(), wanted.end(), 0);
  if (found == wanted) return absl::OkStatus();
  return absl::DataLossError("the table has " + testing::PrintToString(found));
}

absl::Status ingest_through_faults(Simulation& simulation, const KeyMaker& key_of) {
  simulation.faults().set_rates({.stall = 0.02, .error = 0.02, .lost_reply = 0.02, .late = 0.02});
  for (int disaster = 0; disaster < 6; ++disaster) {
    const auto delay = std::chrono::microseconds(simulation.random(1 << (10 + (2 * disaster))));
    simulation.after(delay, [&simulation] {
      simulation.random(2) == 0 ? simulation.crash_all() : simulation.cut_power();
    });
  }
  Queue queue;
  for (int starts = 0; starts < 100 && queue.acknowledged < queue.size; ++starts)
    ingest(queue, key_of);
  // A write that was reported lost may still be on its way.
  simulation.run_for(10s);
  return check_each_event_once(simulation, queue);
}

TEST(Ingest, StoresEachEventOnceThroughAnyFault) {
  const auto test = [](Simulation& simulation) {
    return ingest_through_faults(simulation, key_of_event);
  };
  EXPECT_EQ(tiltyard::testing::for_each_seed(100, test), absl::OkStatus());
}

TEST(Ingest, SurvivesALostReplyAndThenACrash) {
  Simulation simulation(1);
  Queue queue;
  simulation.faults().strike_next(Target::kManifestPut, Fault::kLostReply);
  simulation.after_next(Target::kManifestPut, [&] { simulation.crash_all(); });
  ingest(queue, key_of_event);
  EXPECT_EQ(queue.acknowledged, 0);
  EXPECT_EQ(simulation.rows(kTable).value().size(), 1);

  ingest(queue, key_of_event);
  EXPECT_EQ(check_each_event_once(simulation, queue), absl::OkStatus());
}

/// The careless twin makes a new key for each try. Your own test would expect no error here.
TEST(Ingest, WithANewKeyForEachTryIsCaughtWithin20Seeds) {
  const auto test = [](Simulation& simulation) {
    int tries = 0;
    return ingest_through_faults(
        simulation, [&tries](std::int64_t /*event*/) { return "try-" + std::to_string(++tries); });
  };
  EXPECT_TRUE(absl::IsDataLoss(tiltyard::testing::for_each_seed(20, test)));
}

}  // namespace
