// Tables that are moved, dropped or put back from a backup, at the worst moments of a commit.
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

#include "io/async/block_on.h"
#include "io/table/drop.h"
#include "tests/stress/faulty_pipeline.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

class ReplacedTable : public FaultyTable {
 protected:
  void back_up() const { fs::copy(location_, backup_, fs::copy_options::recursive); }
  void put_back() const {
    fs::rename(location_, folder_ / "replaced");
    fs::copy(backup_, location_, fs::copy_options::recursive);
  }

  /// Runs `action` once, just before the first call that `matches`.
  template <class Matches, class Action>
  void before(ScriptedStore& store, const Matches& matches, const Action& action) {
    store.set_script([this, matches, action](const StoreCall& call) {
      if (matches(call) && !struck_.exchange(true)) action();
      return std::optional<ScriptedFault>();
    });
  }

  /// Matches the listings that come after the next put of a manifest.
  auto follows_a_put() {
    return [this](const StoreCall& call) {
      if (puts_manifest(call)) was_put_ = true;
      return was_put_ && call.kind == StoreCall::Kind::kList;
    };
  }

  /// The next put lands as `version`, but its reply is lost. Just before that version is read, the
  /// backup is put back.
  void put_back_while_settling(ScriptedStore& store, std::uint64_t version) {
    const std::string manifest = core::manifest_path(version, core::Naming::kV2);
    store.set_script([this, manifest](const StoreCall& call) -> std::optional<ScriptedFault> {
      if (puts_manifest(call) && !was_put_.exchange(true))
        return ScriptedFault{absl::UnavailableError("lost"),
                             ScriptedFault::Effect::kBeforeTheAnswer};
      const bool reads_it = call.kind == StoreCall::Kind::kRead && call.touches(manifest);
      if (was_put_ && reads_it && !struck_.exchange(true)) put_back();
      return std::nullopt;
    });
  }

  std::uint64_t stored_version() const {
    Coordinator reader = Coordinator::start().value();
    return open(reader).version().number;
  }

  std::string backup_ = folder_ / "backup";
  std::atomic<bool> struck_ = false;
  std::atomic<bool> was_put_ = false;
};

TEST_F(ReplacedTable, ACommitThatMovedWithItsTableStaysUnknown) {
  const auto pipeline = start(1);
  const Transaction transaction = append(20);
  before(pipeline->store(), follows_a_put(), [this] { fs::rename(location_, folder_ / "moved"); });
  for (int submissions = 0; submissions < 2; ++submissions) {
    const Outcome outcome = pipeline->submit(transaction).get();
    EXPECT_THAT(outcome, Ends(kUnknown));
    EXPECT_FALSE(outcome.retryable);
  }
  pipeline->close(Coordinator::kDefaultGrace);
  fs::rename(folder_ / "moved", location_);
  EXPECT_THAT(added_ids(), ElementsAre(20));
}

// A caller that retried would do so for ever, since the handle stays with the table that has gone.
TEST_F(ReplacedTable, IsNeverRetryableWhicheverCallFindsItGone) {
  const Transaction stale = append(30);
  const Table table = open(coordinator_);
  for (const int id : {20, 21}) ASSERT_THAT(table.commit(append(id)), Ends(kCommitted));
  coordinator_.close_table(table);
  back_up();
  int calls = 0;
  for (bool is_too_late = false; !is_too_late; ++calls) {
    SCOPED_TRACE(calls);
    const auto pipeline = start(2);
    const auto left = std::make_shared<std::atomic<int>>(calls);
    struck_ = false;
    before(
        pipeline->store(), [left](const StoreCall& /*call*/) { return (*left)-- == 0; },
        [this] { fs::rename(location_, folder_ / "gone"); });
    const Outcome outcome = pipeline->submit(stale).get();
    EXPECT_FALSE(outcome.retryable) << outcome;
    is_too_late = outcome.committed();
    struck_ = true;
    pipeline->close(Coordinator::kDefaultGrace);
    for (const std::string& folder : {location_, folder_ / "gone"}) fs::remove_all(folder);
    fs::copy(backup_, location_, fs::copy_options::recursive);
  }
  EXPECT_GT(calls, 5);
}

TEST_F(ReplacedTable, AnotherTableCannotShowThatAPutWithNoReplyWasLost) {
  const auto pipeline = start(2, {}, /*pinned_folder=*/"");
  back_up();
  // The other table has a rival's version 2, on the same version 1.
  const Table other = coordinator_.open(backup_).value();
  ASSERT_THAT(other.commit(Transaction::append(1, {})), Ends(kCommitted));
  coordinator_.close_table(other);
  fs::remove_all(backup_ + "/_tiltyard");

  put_back_while_settling(pipeline->store(), 2);
  EXPECT_THAT(pipeline->submit(append(20)).get(), Ends(kUnknown));
  EXPECT_TRUE(struck_);
}

TEST_F(ReplacedTable, NorCanARivalsOrphanOnABackup) {
  const auto pipeline = start(2, {}, /*pinned_folder=*/"");
  back_up();
  ASSERT_THAT(pipeline->submit(append(20)).get(), Ends(kCommitted));
  const std::string copy = folder_ / "copy";
  fs::create_directory(copy);
  for (const char* folder : {"/_versions", "/_transactions", "/data"})
    fs::copy(location_ + folder, copy + folder);
  ASSERT_THAT(coordinator_.open(copy)->commit(Transaction::append(2, {})), Ends(kCommitted));
  const std::string orphan = "/" + core::manifest_path(3, core::Naming::kV2);
  fs::copy(copy + orphan, backup_ + orphan);

  put_back_while_settling(pipeline->store(), 3);
  EXPECT_THAT(pipeline->submit(append(21)).get(), Ends(kUnknown));
  EXPECT_TRUE(struck_);
}

TEST_F(ReplacedTable, AStrayThatTakesTheHeadsNameAfterAListingIsNoOtherTable) {
  const auto pipeline = start(2, {}, /*pinned_folder=*/"");
  back_up();
  ASSERT_THAT(coordinator_.open(backup_)->commit(Transaction::append(1, {})), Ends(kCommitted));
  ASSERT_THAT(pipeline->submit(append(20)).get(), Ends(kCommitted));
  const std::string head = core::manifest_path(2, core::Naming::kV2);
  const auto reads_head = [head](const StoreCall& call) {
    return call.kind == StoreCall::Kind::kRead && call.touches(head);
  };
  before(pipeline->store(), reads_head, [this, head, next = append(21)] {
    Coordinator rival = Coordinator::start().value();
    EXPECT_THAT(open(rival).commit(next), Ends(kCommitted));
    rival.close();
    fs::copy(backup_ + "/" + head, location_ + "/" + head, fs::copy_options::overwrite_existing);
  });
  // With another tag the head has to be read.
  fs::last_write_time(location_ + "/" + head,
                      fs::file_time_type::clock::now() + std::chrono::hours(1));
  clock_.skip(kNotDuringTheTest);

  EXPECT_THAT(pipeline->submit(append(22)).get(), Ends(kCommitted));
  pipeline->close(Coordinator::kDefaultGrace);
  EXPECT_TRUE(struck_);
  EXPECT_THAT(added_ids(), ElementsAre(20, 21, 22));
}

TEST_F(ReplacedTable, AManifestThatLandsOnABackupIsWithdrawn) {
  const auto pipeline = start(2, {}, /*pinned_folder=*/"");
  back_up();
  for (const int id : {20, 21}) ASSERT_THAT(pipeline->submit(append(id)).get(), Ends(kCommitted));
  before(pipeline->store(), puts_manifest, [this] { put_back(); });
  EXPECT_THAT(pipeline->submit(append(22)).get(), Ends(kUnknown));
  EXPECT_EQ(pipeline->count_of("orphan_withdrawn"), 1);
  pipeline->close(Coordinator::kDefaultGrace);

  EXPECT_FALSE(fs::is_empty(location_ + "/_tiltyard/withdrawn"));
  EXPECT_EQ(open(coordinator_).commit(append(23)).version, 2);
  EXPECT_THAT(added_ids(), ElementsAre(23));
}

TEST_F(ReplacedTable, AFileThatWasLostEarlierDoesNotCostATableItsOnlyManifest) {
  const auto pipeline = start(2);
  const Transaction lost = append(20);
  ASSERT_THAT(pipeline->submit(lost).get(), Ends(kCommitted));
  ASSERT_THAT(pipeline->submit(append(21)).get(), Ends(kCommitted));
  const std::string& file = lost.to_proto().append().fragments(0).files(0).path();
  ASSERT_TRUE(fs::remove(location_ + "/data/" + file));
  before(pipeline->store(), follows_a_put(), [this] {
    for (const int version : {1, 2, 3})
      fs::remove(location_ + "/" + core::manifest_path(version, core::Naming::kV2));
  });
  EXPECT_THAT(pipeline->submit(append(22)).get(), Ends(kUnknown));
  pipeline->close(Coordinator::kDefaultGrace);
  EXPECT_EQ(stored_version(), 4);
}

TEST_F(ReplacedTable, AManifestThatLandsAfterADropDoesNotBringTheTableBack) {
  const auto pipeline = start(3, {}, /*pinned_folder=*/"");
  before(pipeline->store(), puts_manifest,
         [this] { EXPECT_THAT(coordinator_.drop_table(location_), IsOk()); });
  EXPECT_THAT(pipeline->submit(append(20)).get(), Ends(kUnknown));
  pipeline->close(Coordinator::kDefaultGrace);
  EXPECT_EQ(stored_version(), 0);
}

TEST_F(ReplacedTable, ADropThatStopsAnywhereLeavesTheTableWholeOrNone) {
  const Table table = open(coordinator_);
  for (const int id : {20, 21}) ASSERT_THAT(table.commit(append(id)), Ends(kCommitted));
  coordinator_.close_table(table);
  back_up();

  int stops_with_a_table = 0;
  int stops_without = 0;
  for (int calls = 0;; ++calls) {
    SCOPED_TRACE(calls);
    const auto store = std::make_shared<ScriptedStore>(storage_.open(location_, {}).value());
    store->set_script([left = calls](const StoreCall& /*call*/) mutable {
      return ScriptedFault{.error =
                               left-- > 0 ? absl::OkStatus() : absl::UnavailableError("crashed")};
    });
    if (io::block_on(store, io::drop_table).ok()) break;
    if (fs::exists(location_ + "/" + core::manifest_path(3, core::Naming::kV2))) {
      ++stops_with_a_table;
      EXPECT_THAT(added_ids(), ElementsAre(20, 21));
    } else {
      ++stops_without;
      Coordinator reader = Coordinator::start().value();
      const auto left = reader.open(location_);
      EXPECT_TRUE(left.ok() ? left->version().number == 0 : is_table_replaced(left.status()));
    }
    coordinator_.drop_table(location_).IgnoreError();
    ASSERT_FALSE(fs::exists(location_));
    fs::copy(backup_, location_, fs::copy_options::recursive);
  }
  EXPECT_FALSE(fs::exists(location_));
  EXPECT_GT(stops_with_a_table, 1);
  EXPECT_GT(stops_without, 1);
}

TEST_F(ReplacedTable, ADropSparesWhatIsNoPartOfATable) {
  const Table table = open(coordinator_);
  std::ofstream(location_ + "/notes.txt") << "mine";
  EXPECT_THAT(coordinator_.drop_table(location_), IsOk());
  EXPECT_THAT(table.commit(Transaction::append(1, {})), Ends(kFailed));
  EXPECT_EQ(std::distance(fs::directory_iterator(location_), {}), 1);

  fs::create_directory(location_ + "/data");
  std::ofstream(location_ + "/data/more.txt") << "mine";
  EXPECT_THAT(coordinator_.drop_table(location_), Fails(absl::StatusCode::kNotFound, "no table"));
  EXPECT_TRUE(fs::exists(location_ + "/data/more.txt"));
  seed();
  EXPECT_EQ(open(coordinator_).commit(append(20)).offset, 1);
}

}  // namespace
}  // namespace tiltyard::testing
