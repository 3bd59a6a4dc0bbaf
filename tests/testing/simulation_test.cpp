// `testing::Simulation`: the public API on one thread, under faults that the test chooses.
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <gmock/gmock.h>

#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"
#include "tiltyard/repair.h"
#include "tiltyard/staging.h"
#include "tiltyard/testing.h"

namespace tiltyard::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Status = Outcome::Status;

constexpr const char* kLocation = "/simulated/table.lance";

Rows row_of(std::int64_t id) { return RowsBuilder({{"id", "int64"}}).add({id}).finish().value(); }

Transaction insert(std::int64_t id) { return Transaction::insert(row_of(id)); }

std::vector<std::int64_t> ids_in(const absl::StatusOr<std::vector<Row>>& rows) {
  std::vector<std::int64_t> ids;
  for (const Row& row : rows.value()) ids.push_back(row.at("id").as<std::int64_t>());
  return ids;
}

std::size_t count_threads() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

/// A coordinator named "first", and a table with the row 0.
class Simulated : public ::testing::Test {
 protected:
  Simulated() { EXPECT_TRUE(table_.commit(insert(0)).committed()); }

  std::vector<std::int64_t> ids() const { return ids_in(simulation_.rows(kLocation)); }

  Simulation simulation_{1};
  Coordinator coordinator_ = simulation_.start("first");
  Table table_ = coordinator_.open(kLocation).value();
};

TEST(Simulation, StartsNoThreadAndTouchesNoFile) {
  const TemporaryFolder folder;
  const std::size_t threads = count_threads();
  Simulation simulation(1);
  Coordinator coordinator = Coordinator::start().value();
  const Table table = coordinator.open(folder / "table").value();
  ASSERT_TRUE(table.commit(insert(1)).committed());
  EXPECT_EQ(table.feed(1).next(1s).value(), std::nullopt);
  EXPECT_THAT(plan_repair(folder / "table"), IsOk());
  EXPECT_LE(count_threads(), threads);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_THAT(ids_in(simulation.rows(folder / "table")), ElementsAre(1));
}

TEST(Simulation, ASeedDecidesEverything) {
  const auto history = [](std::uint64_t seed) {
    Simulation simulation(seed);
    Coordinator coordinator = simulation.start("only");
    const Table table = coordinator.open("s3://bucket/table").value();
    simulation.faults().set_rates(
        {.stall = 0.1, .lost_reply = 0.1, .late = 0.1, .corruption = 0.1});
    std::vector<Outcome> outcomes(10);
    for (Outcome& outcome : outcomes) outcome = table.commit(insert(1));
    return std::tuple(outcomes, simulation.now(), simulation.trace_hash());
  };
  EXPECT_EQ(history(7), history(7));
  EXPECT_NE(std::get<0>(history(7)), std::get<0>(history(8)));
}

TEST_F(Simulated, EveryBlockingCallIsAnswered) {
  std::vector<std::future<Outcome>> outcomes = table_.commit_all({insert(1), insert(2)});
  std::future<Outcome> last = table_.commit_async(Transaction::delete_keys(row_of(1)));
  EXPECT_EQ(last.get().deleted, 1);
  const Outcome first = outcomes[0].get();
  EXPECT_EQ(table_.find(first.uuid).value().value().offset, first.offset);
  EXPECT_EQ(table_.refresh().value().row_count(), 2);
  EXPECT_EQ(table_.snapshot_at(1).value().row_count(), 1);
  EXPECT_THAT(table_.verify().value().problems, IsEmpty());
  EXPECT_THAT(table_.release_lease(table_.lease().value().id), IsOk());
  EXPECT_THAT(table_.upkeep(), IsOk());
  EXPECT_EQ(table_.take_over().value(), 1);
  EXPECT_THAT(ids(), ElementsAre(0, 2));
  EXPECT_THAT(ids_in(simulation_.rows(kLocation, 1)), ElementsAre(0));
  EXPECT_THAT(simulation_.rows(kLocation, 99), Fails(absl::StatusCode::kNotFound, ""));
  EXPECT_THAT(coordinator_.drop_table(kLocation), IsOk());
  EXPECT_THAT(simulation_.rows(kLocation), Fails(absl::StatusCode::kNotFound, "no table"));
}

TEST_F(Simulated, FilesCanBeStaged) {
  const Fragment fragment = simulation_.write_fragment(kLocation, row_of(1)).value();
  EXPECT_EQ(table_.describe("data/" + fragment.files(0).path()).value().physical_rows(), 1);
  StagingArea area(table_);
  ASSERT_THAT(area.stage(Transaction::append(table_.version(), {fragment})), IsOk());
  ASSERT_THAT(area.stage(Transaction::delete_rows(area.savepoint(), {{0, 0}})), IsOk());
  ASSERT_TRUE(area.commit().committed());
  EXPECT_THAT(ids(), ElementsAre(1));
  const Fragment first = simulation_.write_fragment("new", row_of(2)).value();
  ASSERT_TRUE(coordinator_.open("new")
                  ->commit(Transaction::create(row_of(2).schema(), {first}))
                  .committed());
  EXPECT_THAT(ids_in(simulation_.rows("new")), ElementsAre(2));
  EXPECT_THAT(simulation_.write_file(kLocation, "../a", ""), ::testing::Not(IsOk()));
}

TEST_F(Simulated, RowsHaveTheirValues) {
  RowsBuilder builder({{"i", "int8"},
                       {"u", "uint16"},
                       {"f", "float"},
                       {"b", "bool"},
                       {"s", "string"},
                       {"v", "fixed_size_list:float:2"}});
  builder.add({-3, 65'535, 0.5, true, "text", std::vector{1.0F, 2.0F}});
  builder.add({nullptr, nullptr, nullptr, nullptr, nullptr, nullptr});
  ASSERT_TRUE(coordinator_.open("types")
                  ->commit(Transaction::insert(builder.finish().value()))
                  .committed());
  const Row full = {{"i", {std::int64_t{-3}}},
                    {"u", {std::uint64_t{65'535}}},
                    {"f", {0.5}},
                    {"b", {true}},
                    {"s", {std::string("text")}},
                    {"v", {std::vector<Value>{{1.0}, {2.0}}}}};
  const Row nulls = {{"i", {}}, {"u", {}}, {"f", {}}, {"b", {}}, {"s", {}}, {"v", {}}};
  EXPECT_THAT(simulation_.rows("types").value(), ElementsAre(full, nulls));
}

TEST_F(Simulated, CallbacksRunOneAtATimeAndMayBlock) {
  std::vector<std::string> events;
  table_.commit_async(insert(1), {}, [&](const Outcome& /*outcome*/) {
    events.emplace_back("first begins");
    EXPECT_TRUE(table_.commit(insert(3)).committed());
    events.emplace_back("first ends");
  });
  table_.commit_async(insert(2), {}, [&](const Outcome& /*outcome*/) {
    coordinator_.close();
    events.emplace_back("second");
  });
  EXPECT_THAT(events, IsEmpty());
  EXPECT_TRUE(simulation_.run_until([&] { return events.size() == 3; }));
  EXPECT_THAT(events, ElementsAre("first begins", "first ends", "second"));
  EXPECT_THAT(ids(), ElementsAre(0, 1, 2, 3));
}

TEST_F(Simulated, ACallbackMayCloseACoordinatorThatIsClosing) {
  bool has_run = false;
  table_.commit_async(insert(1), {}, [&](const Outcome& outcome) {
    coordinator_.close();
    has_run = outcome.committed();
  });
  coordinator_.close();
  EXPECT_TRUE(has_run);
}

TEST_F(Simulated, AFeedWaitsInVirtualTime) {
  Feed feed = table_.feed(1);
  const Duration began = simulation_.now();
  EXPECT_EQ(feed.next(1min).value(), std::nullopt);
  EXPECT_GE(simulation_.now() - began, 1min);

  Coordinator other = simulation_.start("other");
  simulation_.after(5s, [&] { other.open(kLocation)->commit(insert(1)); });
  EXPECT_EQ(std::get<LogEntry>(feed.next(1h).value().value()).offset, 1);
  EXPECT_LT(simulation_.now() - began, 1min + 10s);

  bool is_ready = false;
  EXPECT_EQ(feed.next_or_notify([&] { is_ready = true; }).value(), std::nullopt);
  table_.commit(insert(2));
  EXPECT_TRUE(simulation_.run_until([&] { return is_ready; }));
}

TEST_F(Simulated, TimePassesForUpkeepAndForDeadlines) {
  simulation_.faults().strike_next(Target::kManifestPut, Fault::kStall, 2s);
  EXPECT_EQ(table_.commit(insert(1), {.timeout = 1s}).status, Status::kUnknown);
  simulation_.run_for(24h * 8);
  ASSERT_TRUE(table_.commit(insert(2)).committed());
  ASSERT_THAT(table_.upkeep(), IsOk());
  EXPECT_THAT(simulation_.rows(kLocation, 1), Fails(absl::StatusCode::kNotFound, ""));
  EXPECT_THAT(ids(), ElementsAre(0, 1, 2));
}

TEST_F(Simulated, AScriptedFaultStrikesOnce) {
  simulation_.faults().strike_next(Target::kManifestPut, Fault::kRefusal);
  EXPECT_EQ(table_.commit(insert(1)).status, Status::kFailed);
  simulation_.faults().strike_next(Target::kManifestPut, Fault::kLostReply);
  EXPECT_EQ(simulation_.faults().pending(), 1);
  EXPECT_TRUE(table_.commit(insert(2)).committed());
  EXPECT_EQ(simulation_.faults().count(), 2);
  EXPECT_THAT(ids(), ElementsAre(0, 2));
}

TEST_F(Simulated, ACrashAfterThePutIsUnknownAndARestartSettlesIt) {
  Coordinator bystander = simulation_.start("bystander");
  const Transaction transaction = insert(1);
  simulation_.after_next(Target::kManifestPut, [&] { simulation_.crash("first"); });
  EXPECT_EQ(table_.commit(transaction).status, Status::kUnknown);
  EXPECT_FALSE(table_.commit(transaction).retryable);
  EXPECT_EQ(table_.commit(insert(2)).status, Status::kFailed);
  EXPECT_THAT(table_.verify(), Fails(absl::StatusCode::kCancelled, "crashed"));
  EXPECT_THAT(coordinator_.open("another"), Fails(absl::StatusCode::kCancelled, "crashed"));
  EXPECT_TRUE(bystander.open(kLocation)->commit(transaction).duplicate);
  EXPECT_THAT(ids(), ElementsAre(0, 1));
}

TEST_F(Simulated, ACrashEndsAReadAndAClose) {
  simulation_.after_next(Target::kRead, [&] { simulation_.crash_all(); });
  EXPECT_THAT(table_.verify(), Fails(absl::StatusCode::kCancelled, "crashed"));

  Coordinator second = simulation_.start("second");
  std::future<Outcome> outcome = second.open(kLocation)->commit_async(insert(1));
  simulation_.after_next(Target::kFileWrite, [&] { simulation_.crash_all(); });
  second.close();
  EXPECT_EQ(outcome.get().status, Status::kFailed);
}

TEST(Simulation, APowerCutLosesCommitsOnlyWithoutSyncing) {
  const auto keeps_all = [](bool sync) {
    return for_each_seed(10, [sync](Simulation& simulation) {
      Coordinator coordinator = simulation.start("only");
      const Table table = coordinator.open(kLocation, {.sync = sync}).value();
      for (const std::int64_t id : {1, 2, 3}) EXPECT_TRUE(table.commit(insert(id)).committed());
      simulation.cut_power();
      const auto rows = simulation.rows(kLocation);
      return rows.ok() && rows->size() == 3 ? absl::OkStatus() : absl::DataLossError("lost");
    });
  };
  EXPECT_THAT(keeps_all(true), IsOk());
  EXPECT_THAT(keeps_all(false), Fails(absl::StatusCode::kDataLoss, "seed 1: lost"));
}

TEST(Simulation, HandlesMayOutliveIt) {
  auto simulation = std::make_unique<Simulation>(1);
  Coordinator coordinator = simulation->start("only");
  const Table table = coordinator.open(kLocation).value();
  std::future<Outcome> outcome = table.commit_async(insert(1));
  simulation.reset();
  EXPECT_EQ(outcome.get().status, Status::kFailed);
  EXPECT_EQ(table.commit(insert(2)).status, Status::kFailed);
  EXPECT_THAT(table.verify(), Fails(absl::StatusCode::kCancelled, "crashed"));
}

TEST_F(Simulated, MistakesThrow) {
  EXPECT_THROW(Simulation(2), std::logic_error);
  EXPECT_THROW(simulation_.crash("nobody"), std::logic_error);
  EXPECT_THROW(simulation_.faults().set_rates({.error = 2}), std::logic_error);
  EXPECT_THROW(simulation_.run_for(-1s), std::logic_error);
  std::future<Outcome> elsewhere =
      std::async(std::launch::async, [this] { return table_.commit(insert(1)); });
  EXPECT_THROW(elsewhere.get(), std::logic_error);
  EXPECT_THAT(std::async(std::launch::async, [] { return Coordinator::start(); }).get(),
              Fails(absl::StatusCode::kFailedPrecondition, "real tables"));
}

TEST_F(Simulated, RetryingAfterOverloadLetsTheActorsGetOn) {
  const Table narrow = coordinator_.open("narrow", {.max_in_flight = 1}).value();
  std::future<Outcome> first = narrow.commit_async(insert(1));
  int refusals = 0;
  while (!narrow.commit(insert(2)).committed()) ++refusals;
  EXPECT_GT(refusals, 0);

  first = narrow.commit_async(insert(3));
  Table::Callback again = [&](const Outcome& outcome) {
    if (!outcome.committed()) narrow.commit_async(insert(4), {}, again);
  };
  again({});
  coordinator_.close();
  EXPECT_THAT(ids_in(simulation_.rows("narrow")), ElementsAre(1, 2, 3, 4));
}

TEST_F(Simulated, ACoordinatorMayBeDestroyedWhileItOpens) {
  auto doomed = std::make_unique<Coordinator>(simulation_.start("doomed"));
  simulation_.after_next(Target::kListing, [&] {
    simulation_.crash("doomed");
    doomed.reset();
  });
  EXPECT_THAT(doomed->open(kLocation), ::testing::Not(IsOk()));
}

TEST_F(Simulated, ActionsCanBeCancelled) {
  simulation_.after(1ms, [&] { simulation_.crash_all(); });
  simulation_.after_next(Target::kAnyCall, [&] { simulation_.crash_all(); });
  simulation_.cancel_actions();
  simulation_.run_for(1s);
  EXPECT_TRUE(table_.commit(insert(1)).committed());
}

/// Runs `use` on a new table, and then claims that all is well.
absl::Status verdict_on(const std::function<void(Simulation&, const Table&)>& use) {
  const auto test = [&use](Simulation& simulation) {
    Coordinator coordinator = simulation.start("only");
    use(simulation, coordinator.open(kLocation).value());
    return absl::OkStatus();
  };
  return for_each_seed(1, test, {.max_steps = 5000});
}

TEST(ForEachSeed, NoExceptionGoesUnnoticed) {
  const auto in_close = [](Simulation& simulation, const Table& table) {
    simulation.after_next(Target::kManifestPut, [] { throw std::runtime_error("broken"); });
    table.commit_async(insert(1));
  };
  const auto in_callback = [](Simulation& simulation, const Table& table) {
    table.commit_async(insert(1), {}, [&](const Outcome&) { simulation.crash("typo"); });
  };
  const auto of_any_type = [](Simulation&, const Table&) { throw 1; };  // NOLINT
  EXPECT_THAT(verdict_on(in_close), Fails(absl::StatusCode::kInternal, "seed 1: broken"));
  EXPECT_THAT(verdict_on(in_callback), Fails(absl::StatusCode::kInternal, "typo"));
  EXPECT_THAT(verdict_on(of_any_type), Fails(absl::StatusCode::kInternal, "unknown type"));
}

TEST(ForEachSeed, AnEndlessLoopFails) {
  const auto retries = [](Simulation& simulation, const Table& table) {
    simulation.faults().set_rates({.error = 1});
    while (table.commit(insert(1)).retryable) simulation.run_for(1ms);
  };
  const auto waits = [](Simulation&, const Table& table) {
    table.commit(insert(1));
    table.feed(1).next(Duration::max()).IgnoreError();
  };
  EXPECT_THAT(verdict_on(retries), Fails(absl::StatusCode::kInternal, "max_steps"));
  EXPECT_THAT(verdict_on(waits), Fails(absl::StatusCode::kInternal, "max_steps"));
}

TEST(SimulationDeathTest, AFailureThatNobodySawAborts) {
  const auto swallow = [] {
    Simulation simulation(5);
    Coordinator coordinator = simulation.start("only");
    simulation.after_next(Target::kManifestPut, [] { throw std::runtime_error("broken"); });
    coordinator.open(kLocation)->commit_async(insert(1)).wait();
  };
  EXPECT_DEATH(swallow(), "seed 5 failed: broken");
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
TEST(ForEachSeed, StopsAtAFailureWhichAVariableReplays) {
  std::vector<std::uint64_t> seeds;
  const auto test = [&](Simulation& simulation) {
    seeds.push_back(simulation.seed());
    simulation.start("only").open(kLocation)->commit(insert(1));
    if (simulation.seed() == 3) throw std::runtime_error("three");
    return absl::OkStatus();
  };
  EXPECT_THAT(for_each_seed(9, test), Fails(absl::StatusCode::kInternal, "seed 3"));
  const TemporaryFolder folder;
  setenv("TILTYARD_SEED", "3", 1);
  setenv("TILTYARD_TRACE", (folder / "trace.json").c_str(), 1);
  const absl::Cleanup unset = [] {
    unsetenv("TILTYARD_SEED");
    unsetenv("TILTYARD_TRACE");
  };
  EXPECT_THAT(for_each_seed(9, test), Fails(absl::StatusCode::kInternal, "three"));
  EXPECT_THAT(seeds, ElementsAre(1, 2, 3, 3));
  EXPECT_GT(std::filesystem::file_size(folder / "trace.json"), 1000);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace tiltyard::testing
