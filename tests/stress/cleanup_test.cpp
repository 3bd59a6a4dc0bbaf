// A table whose versions, or whose whole folder, are removed under an open coordinator.
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "core/format/paths.h"
#include "tests/stress/faulty_pipeline.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;

class Cleanup : public FaultyTable {
 protected:
  std::string manifest(std::uint64_t version) const {
    return location_ + "/" + core::manifest_path(version, core::Naming::kV2);
  }

  void commit_elsewhere(Transaction transaction) const {
    Coordinator other = Coordinator::start().value();
    ASSERT_THAT(open(other).commit(std::move(transaction)), Ends(kCommitted));
  }

  Table table_ = open(coordinator_);
};

/// The parameter says whether cleanup is over when the next commit comes. If so the pipeline misses
/// its head, and scans first. If not, cleanup comes just before the put, and it finds out
/// afterwards.
class CleanupUnderAPipeline : public Cleanup, public ::testing::WithParamInterface<bool> {
 protected:
  void clean_up_ahead_of_the_put(const std::function<void()>& clean_up) {
    if (GetParam()) {
      clean_up();
      return;
    }
    pipeline_->store().set_script([this, clean_up](const StoreCall& call) {
      if (puts_manifest(call) && !cleaned_.exchange(true)) clean_up();
      return std::optional<ScriptedFault>();
    });
  }

  std::atomic<bool> cleaned_ = false;
  std::unique_ptr<FaultyPipeline> pipeline_ = start(1);
};

INSTANTIATE_TEST_SUITE_P(Early, CleanupUnderAPipeline, ::testing::Bool());

TEST_P(CleanupUnderAPipeline, ANameThatItFreedIsNotTakenForTheHead) {
  commit_elsewhere(append(20));
  commit_elsewhere(append(21));
  clean_up_ahead_of_the_put([this] {
    for (const int version : {1, 2}) EXPECT_TRUE(std::filesystem::remove(manifest(version)));
  });

  const Transaction late = append(22);
  const Outcome first = pipeline_->submit(late).get();
  ASSERT_THAT(first, ::testing::AnyOf(Ends(kCommitted), Ends(kConflict)));
  EXPECT_EQ(added_ids(), (first.committed() ? Ids{20, 21, 22} : Ids{20, 21}));

  const Outcome again = pipeline_->submit(Transaction(late).set_read_version(3)).get();
  EXPECT_THAT(again, Ends(kCommitted));
  EXPECT_EQ(again.version, 4);
  EXPECT_THAT(added_ids(), ElementsAre(20, 21, 22));

  // A manifest that was put under the freed name is removed in the background. Closing waits for
  // that.
  pipeline_->close(Coordinator::kDefaultGrace);
  EXPECT_EQ(pipeline_->count_of("stray_removed"), GetParam() ? 0 : 1);
  EXPECT_FALSE(std::filesystem::exists(manifest(2)));
}

TEST_F(Cleanup, AHoleInHistoryRevivesNoRow) {
  commit_elsewhere(Transaction::delete_rows(1, {{0, 1}}));
  commit_elsewhere(append(20));
  ASSERT_TRUE(std::filesystem::remove(manifest(2)));

  Coordinator fresh = Coordinator::start().value();
  Ids deleted = {1};
  std::uint32_t offset = 2;
  for (const Table& table : {open(fresh), table_}) {
    const Outcome outcome = table.commit(Transaction::delete_rows(1, {{0, offset}}));
    EXPECT_TRUE(outcome.committed() || (outcome.status == kConflict && outcome.retryable))
        << outcome;
    if (outcome.committed()) deleted.push_back(offset);
    ++offset;
  }
  EXPECT_EQ(deleted_ids(), deleted);
}

TEST_F(Cleanup, AnotherTableAtTheSamePathGetsNothing) {
  const Version old = table_.version();
  std::filesystem::remove_all(location_);
  seed();

  EXPECT_FALSE(table_.commit(append(20, old)).committed());
  coordinator_.close();

  Coordinator fresh = Coordinator::start().value();
  const Table table = open(fresh);
  const Outcome outcome = table.commit(append(21, old));
  EXPECT_THAT(outcome, Ends(kConflict));
  EXPECT_FALSE(outcome.retryable);
  EXPECT_EQ(table.refresh().value().version().number, 1);
  EXPECT_THAT(table.verify().value().problems, ::testing::IsEmpty());
}

TEST_P(CleanupUnderAPipeline, ATableMadeAgainInTheSameFoldersGetsNothing) {
  ASSERT_THAT(pipeline_->submit(append(20)).get(), Ends(kCommitted));
  clean_up_ahead_of_the_put([this] {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(location_)) {
      if (entry.is_regular_file()) std::filesystem::remove(entry);
    }
    seed();
    commit_elsewhere(append(21));
  });

  EXPECT_THAT(pipeline_->submit(append(22, 2)).get(), Ends(GetParam() ? kFailed : kUnknown));
  pipeline_->close(Coordinator::kDefaultGrace);
  EXPECT_THAT(added_ids(), ::testing::ElementsAre(21));
}

}  // namespace
}  // namespace tiltyard::testing
