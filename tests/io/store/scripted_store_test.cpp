#include "tests/support/scripted_store.h"

#include <memory>
#include <set>
#include <string>

#include <gmock/gmock.h>

#include "io/store/memory_store.h"
#include "simulations/storage/threaded_store.h"
#include "simulations/testing/fault_chooser.h"
#include "tests/support/blocking_store.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {
namespace {

TEST(ScriptedStore, APutCanLandAfterItsError) {
  const BlockingStore inner(std::make_shared<io::MemoryStore>());
  auto faulty = std::make_shared<ScriptedStore>(inner.get());
  faulty->set_script([](const StoreCall&) {
    return ScriptedFault{.error = absl::UnknownError("late"),
                         .effect = ScriptedFault::Effect::kAfterTheAnswer,
                         .held = true};
  });
  EXPECT_THAT(BlockingStore(faulty).create("a", ""), Fails(absl::StatusCode::kUnknown, "late"));
  EXPECT_THAT(inner.read("a"), Fails(absl::StatusCode::kNotFound, "a"));
  faulty.reset();
  EXPECT_THAT(inner.read("a"), IsOk());
}

TEST(ScriptedStore, AReleaseDuringTheScriptFreesThatCall) {
  const auto faulty = std::make_shared<ScriptedStore>(std::make_shared<io::MemoryStore>());
  faulty->set_script([store = faulty.get()](const StoreCall&) {
    store->release();
    return ScriptedFault{.held = true};
  });
  EXPECT_THAT(BlockingStore(faulty).create("a", ""), IsOk());
}

TEST(ThreadedStore, TheSeedDecidesEveryFault) {
  const auto history = [](std::uint64_t seed) {
    const BlockingStore inner(std::make_shared<io::MemoryStore>());
    sim::FaultChooser chooser;
    chooser.set_rates({.stall = 0.1,
                       .error = 0.3,
                       .lost_reply = 0.3,
                       .longest_stall = std::chrono::milliseconds(2)});
    sim::Random random(seed);
    const BlockingStore faulty(std::make_shared<sim::ThreadedStore>(
        inner.get(), [&](const sim::Call& call) { return chooser.plan(call, random); },
        std::make_shared<sim::DelayThread>()));
    std::string letters;
    for (int i = 0; i < 50; ++i) {
      const bool answered = faulty.create(std::to_string(i), "").ok();
      letters += "-l!+"[(answered ? 2 : 0) + (inner.read(std::to_string(i)).ok() ? 1 : 0)];
    }
    return letters;
  };
  const std::string first = history(1);
  EXPECT_EQ(history(1), first);
  EXPECT_NE(history(2), first);
  EXPECT_THAT(std::set(first.begin(), first.end()), ::testing::ElementsAre('+', '-', 'l'));
}

}  // namespace
}  // namespace tiltyard::testing
