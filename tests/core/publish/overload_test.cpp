// The shedder and the limit together, over a model of the pipeline in which time is a number.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "core/publish/overload_control.h"

namespace tiltyard::core {
namespace {

using namespace std::chrono_literals;

/// One batch at a time. If any member misses its deadline, the batch commits nothing.
struct ModelPipeline {
  /// Runs for `span` with one arrival every `gap`, and returns how many commit.
  std::size_t run(Duration span, Duration gap) {
    std::size_t committed = 0;
    for (const Instant end = now + span; now < end;) {
      for (; next_arrival <= now; next_arrival += gap) {
        const Timing timing{next_arrival, next_arrival + timeout};
        credit += control.throttle().applies_to(timing, SIZE_MAX) ? control.throttle().share : 1;
        if (credit < 1) continue;
        credit -= 1;
        waiting.push_back(timing);
      }
      const Instant cutoff = waiting.empty() ? now : control.cutoff(now, waiting.back().deadline);
      while (!waiting.empty() && waiting.front().deadline < std::max(now + 1ns, cutoff)) {
        shed += waiting.front().deadline > now ? 1 : 0;
        control.waited_in_vain(1);
        waiting.pop_front();
      }
      if (waiting.empty()) {
        now = next_arrival;
      } else {
        committed += run_batch();
      }
    }
    return committed;
  }

  std::size_t run_batch() {
    const std::size_t size = std::min(waiting.size(), control.room());
    const auto end = waiting.begin() + static_cast<std::ptrdiff_t>(size);
    const Instant earliest = waiting.front().deadline;
    control.started({waiting.begin(), end}, now);
    waiting.erase(waiting.begin(), end);
    now += fixed_cost + (member_cost * static_cast<int>(size)) + std::exchange(stall, {});
    control.finished(size, now);
    return now < earliest ? size : 0;
  }

  Duration timeout = 100ms;
  Duration fixed_cost = 3ms;
  Duration member_cost = 40us;
  /// It befalls the next batch.
  Duration stall{0};

  OverloadControl control{/*least_limit=*/256};
  Instant now{0};
  Instant next_arrival{0};
  std::deque<Timing> waiting;
  double credit = 0;
  std::size_t shed = 0;
};

TEST(Overload, NobodyIsShedOrLimitedBeforeADeadlineIsMissed) {
  ModelPipeline pipeline{.timeout = 200ms, .fixed_cost = 90ms};
  EXPECT_GE(pipeline.run(10s, 1ms), 9'900);
  EXPECT_EQ(pipeline.shed, 0);
}

TEST(Overload, TheFullRateIsBackSoonAfterAStall) {
  ModelPipeline pipeline;
  pipeline.run(1s, 100us);
  pipeline.stall = 400ms;
  EXPECT_LT(pipeline.run(500ms, 100us), 2'500);
  const std::size_t shed = pipeline.shed;
  EXPECT_GE(pipeline.run(1s, 100us), 9'900);
  EXPECT_EQ(pipeline.shed, shed);
  EXPECT_GT(pipeline.control.room(), 1'000'000);
}

TEST(Overload, UsefulWorkStaysNearThePeakHoweverMuchArrives) {
  for (const Duration gap : {Duration(35us), Duration(20us), Duration(4us), Duration(1us)}) {
    ModelPipeline pipeline;
    pipeline.run(1s, gap);
    const std::size_t peak = 5s / pipeline.member_cost;
    pipeline.shed = 0;
    EXPECT_GE(pipeline.run(5s, gap), peak * 8 / 10) << gap.count();
    EXPECT_LT(pipeline.shed, 3 * peak) << "the rest should be refused before they are queued";
  }
}

TEST(Overload, BatchesStayLargeWhenMostOfTheTimeoutIsTheStoresLatency) {
  ModelPipeline pipeline{.fixed_cost = 70ms};
  pipeline.stall = 400ms;
  pipeline.run(10s, 1ms);
  // Only those that arrive in the last 30 ms of a batch can make the next, which is 4,200 of these.
  EXPECT_GE(pipeline.run(10s, 1ms), 1'700);
}

TEST(Overload, AFewThatMissTheirDeadlineLimitNobody) {
  OverloadControl control(/*least_limit=*/256);
  const Timing impatient{0ms, 1ms};
  control.started(std::vector(255, impatient), 0ms);
  control.finished(255, 5ms);
  EXPECT_FALSE(control.is_limited(impatient));
}

TEST(Overload, ACallerWithTimeToSpareIsNeitherLimitedNorThrottled) {
  ModelPipeline pipeline;
  pipeline.run(2s, 4us);
  const Instant now = pipeline.now;
  const Throttle& throttle = pipeline.control.throttle();
  ASSERT_TRUE(pipeline.control.is_limited({now, now + 100ms}));
  ASSERT_TRUE(throttle.applies_to({now, now + 100ms}, SIZE_MAX) && throttle.share < 1);
  for (const Instant deadline : {now + 1s, Instant::max()}) {
    EXPECT_FALSE(pipeline.control.is_limited({now, deadline}));
    EXPECT_FALSE(throttle.applies_to({now, deadline}, SIZE_MAX));
    EXPECT_LT(pipeline.control.cutoff(now, Instant::max()), deadline);
  }
  EXPECT_FALSE(throttle.applies_to({now + 1s, now + 1100ms}, SIZE_MAX)) << "after an idle spell";
}

TEST(LoadShedder, NeverCutsOffTheLatestDeadline) {
  LoadShedder shedder;
  for (const Instant began : {0s, 10s}) shedder.finished({began, began + 1s}, began + 10s);
  EXPECT_EQ(shedder.cutoff(20s, 21s), 21s);
  EXPECT_EQ(shedder.cutoff(20s, Instant::max()), 40s);
}

}  // namespace
}  // namespace tiltyard::core
