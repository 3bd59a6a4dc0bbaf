// What holds a built version back: rivals, and staged files that are still being checked.
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <optional>
#include <string>

#include "tests/stress/faulty_pipeline.h"

namespace tiltyard::testing {
namespace {

class BeforeThePut : public FaultyTable {
 protected:
  static bool lists(const StoreCall& call, const char* folder) {
    return call.kind == StoreCall::Kind::kList && call.touches(folder);
  }

  Fragment missing_file() const {
    Fragment fragment = file_of({.id = 999});
    std::filesystem::remove(location_ + "/data/" + fragment.files(0).path());
    return fragment;
  }

  std::atomic<int> count_ = 0;
};

TEST_F(BeforeThePut, NothingIsPutOnATableThatLostItsHeadWhileWeYielded) {
  std::atomic<bool> fallen = false;
  std::atomic<int> late_puts = 0;
  // So long that no stall of the machine hides the rival, or ends the yield before the fall is
  // seen.
  const auto pipeline = start(1, {.max_yield = std::chrono::minutes(2)}, /*pinned_folder=*/"");
  // A rival always seems to be trying. Once the pipeline yields to it, the newest version vanishes.
  pipeline->store().set_script([&](const StoreCall& call) {
    if (lists(call, "_transactions"))
      std::ofstream(location_ + "/_transactions/1-rival" + std::to_string(++count_) + ".txn") << "";
    const Statistics so_far = pipeline->statistics();
    if (so_far.events.at("yielded") > 0 && !fallen.exchange(true)) {
      const std::string head = core::manifest_path(1 + so_far.versions, core::Naming::kV2);
      std::filesystem::remove(location_ + "/" + head);
    }
    late_puts += fallen && puts_manifest(call) ? 1 : 0;
    return std::optional<ScriptedFault>();
  });
  Outcome outcome;
  for (int id = kSeeded; id < 1000 && !fallen; ++id) outcome = pipeline->submit(append(id)).get();
  pipeline->close(Coordinator::kDefaultGrace);
  pipeline->store().set_script(nullptr);
  ASSERT_TRUE(fallen) << "it never yielded";
  EXPECT_THAT(outcome, Ends(kFailed));
  EXPECT_EQ(late_puts, 0);
}

// A file may be missing because another coordinator committed it long ago, so the pipeline lists
// the versions before it refuses. It must not go on listing until it finds the table standing
// still.
TEST_F(BeforeThePut, RefusingAMissingFileTakesNoRace) {
  const Table rival = open(coordinator_);
  const auto pipeline = start(2);
  ASSERT_THAT(pipeline->submit(append(20)).get(), Ends(kCommitted));
  pipeline->store().set_script([&](const StoreCall& call) {
    if (lists(call, "_versions") && ++count_ < 30) {
      EXPECT_THAT(rival.commit(append(20 + count_)), Ends(kCommitted));
    }
    return std::optional<ScriptedFault>();
  });
  EXPECT_THAT(pipeline->submit(Transaction::append(1, {missing_file()})).get(), Ends(kInvalid));
  EXPECT_GT(count_, 0);
  EXPECT_LT(count_, 10);
}

// A duplicate is answered without waiting for the check of its files. If checks hang, a stream of
// duplicates must come to a halt, or it would start new ones without bound.
TEST_F(BeforeThePut, ChecksThatNoVersionWaitsForDoNotPileUp) {
  constexpr int kMayHang = 8;
  std::promise<void> one_too_many;
  const auto pipeline = start(3);
  const Transaction replayed = append(20);
  ASSERT_THAT(pipeline->submit(replayed).get(), Ends(kCommitted));
  pipeline->store().set_script([&](const StoreCall& call) {
    const bool check = call.kind == StoreCall::Kind::kReadEach;
    if (check && ++count_ == kMayHang + 1) one_too_many.set_value();
    return std::optional(ScriptedFault{.held = check});
  });
  for (int i = 0; i < kMayHang; ++i) ASSERT_TRUE(pipeline->submit(replayed).get().duplicate);
  EXPECT_EQ(count_, kMayHang);

  std::future<Outcome> halted = pipeline->submit(replayed);
  one_too_many.get_future().wait();
  // No event says that an answer is not coming. A slow machine cannot make this fail.
  EXPECT_EQ(halted.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);

  pipeline->store().set_script(nullptr);
  pipeline->store().release();
  EXPECT_TRUE(halted.get().duplicate);
}

// Building a version writes its transaction file, so the writes show what was built in vain.
TEST_F(BeforeThePut, OnlyARowChangeOnOurOwnHeadIsBuiltBeforeItsCheck) {
  const auto pipeline = start(4);
  const auto writes_of_refused = [&](const Transaction& transaction) {
    const int before = pipeline->store().calls(StoreCall::Kind::kWrite);
    EXPECT_THAT(pipeline->submit(transaction).get(), Ends(kInvalid));
    return pipeline->store().calls(StoreCall::Kind::kWrite) - before;
  };
  EXPECT_EQ(writes_of_refused(Transaction::append(1, {missing_file()})), 0);
  ASSERT_THAT(pipeline->submit(append(20)).get(), Ends(kCommitted));
  EXPECT_EQ(writes_of_refused(Transaction::overwrite(2, tools::row_schema(), {missing_file()})), 0);
  EXPECT_EQ(writes_of_refused(Transaction::append(2, {missing_file()})), 1);
}

}  // namespace
}  // namespace tiltyard::testing
