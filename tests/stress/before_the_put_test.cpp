// What holds a built version back: rivals, and staged files that are still being checked.
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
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

TEST_F(BeforeThePut, NothingIsPutOnATableThatFellWhileWeYielded) {
  std::atomic<bool> fallen = false;
  std::atomic<int> late_puts = 0;
  const auto pipeline = start(1, "");
  pipeline->store().set_script([&](const StoreCall& call) {
    if (lists(call, "_transactions"))
      std::ofstream(location_ + "/_transactions/1-rival" + std::to_string(++count_) + ".txn") << "";
    const Statistics so_far = pipeline->statistics();
    if (so_far.events.at("yielded") > 0 && !fallen.exchange(true)) {
      const std::string head = core::manifest_path(1 + so_far.versions, core::Naming::kV2);
      std::filesystem::remove(location_ + "/" + head);
    }
    late_puts +=
        fallen && call.kind == StoreCall::Kind::kCreate && call.touches(".manifest") ? 1 : 0;
    return std::optional<Fault>();
  });
  Outcome outcome;
  for (int id = kSeeded; id < 1000 && !fallen; ++id) outcome = pipeline->submit(append(id)).get();
  pipeline->close(Coordinator::kDefaultGrace);
  pipeline->store().set_script([](const StoreCall& /*call*/) { return std::optional<Fault>(); });
  EXPECT_THAT(outcome, Ends(kFailed));
  EXPECT_EQ(late_puts, 0);
}

TEST_F(BeforeThePut, RefusingAMissingFileTakesNoRace) {
  const Table rival = open(coordinator_);
  const auto pipeline = start(2);
  ASSERT_THAT(pipeline->submit(append(20)).get(), Ends(kCommitted));
  pipeline->store().set_script([&](const StoreCall& call) {
    if (lists(call, "_versions") && ++count_ < 30) rival.commit(append(20 + count_));
    return std::optional<Fault>();
  });
  EXPECT_THAT(pipeline->submit(Transaction::append(1, {missing_file()})).get(), Ends(kInvalid));
  EXPECT_LT(count_, 10);
}

TEST_F(BeforeThePut, ChecksThatNoVersionWaitsForDoNotPileUp) {
  const auto pipeline = start(3);
  const Transaction replayed = append(20);
  ASSERT_THAT(pipeline->submit(replayed).get(), Ends(kCommitted));
  pipeline->store().set_script([this](const StoreCall& call) {
    const bool check = call.kind == StoreCall::Kind::kMeasure;
    count_ += check ? 1 : 0;
    return std::optional(Fault{.held = check});
  });
  for (int i = 0; i < 100; ++i) {
    if (!pipeline->submit(replayed, {.timeout = std::chrono::milliseconds(200)}).get().committed())
      break;
  }
  EXPECT_LT(count_, 20);
}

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
