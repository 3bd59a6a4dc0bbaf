// The shedder and the limit together, over a model of the pipeline in which time is a number.
#include <algorithm>
#include <chrono>
#include <cstddef>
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
        credit += control.throttle().share;
        if (credit < 1) continue;
        credit -= 1;
        waiting.push_back(next_arrival + timeout);
        ++arrivals;
      }
      const Instant cutoff = waiting.empty() ? now : control.cutoff(now, waiting.back());
      while (!waiting.empty() && (waiting.front() <= now || waiting.front() < cutoff)) {
        shed += waiting.front() > now ? 1 : 0;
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
    const Instant earliest = waiting.front();
    control.started(
        {size, std::exchange(arrivals, 0), {waiting.begin(), end}, std::vector(size, timeout)},
        now);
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

  OverloadControl control;
  Instant now{0};
  Instant next_arrival{0};
  std::deque<Instant> waiting;
  double credit = 0;
  std::size_t arrivals = 0;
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

TEST(LoadShedder, NeverCutsOffTheLatestDeadline) {
  LoadShedder shedder;
  for (const Instant began : {0s, 10s}) shedder.finished({began, began + 1s}, began + 10s);
  EXPECT_EQ(shedder.cutoff(20s, 21s), 21s);
  EXPECT_EQ(shedder.cutoff(20s, Instant::max()), 40s);
}

}  // namespace
}  // namespace tiltyard::core
