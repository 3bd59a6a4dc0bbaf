#include "actors/offloader.h"

#include <atomic>
#include <functional>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "io/async/block_on.h"

namespace tiltyard::actors {
namespace {

class Offloading : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kLong = Tuning().least_long_work;

  io::BlockingLoop loop_;
  Metrics metrics_;
  std::vector<std::function<void()>> jobs_;
  const Offloader offloader_{
      {.long_work = [this](std::function<void()> job) { jobs_.push_back(std::move(job)); }},
      loop_.post(),
      metrics_};
};

TEST_F(Offloading, ShortWorkIsDoneAtOnce) {
  bool done = false;
  EXPECT_TRUE(offloader_.run(kLong - 1, [&done] { done = true; }).done());
  EXPECT_TRUE(done);
  EXPECT_TRUE(jobs_.empty());
}

TEST_F(Offloading, WhatLongWorkThrowsIsThrownOnTheActor) {
  auto task = offloader_.run(kLong, [] { throw std::runtime_error("broken"); });
  ASSERT_FALSE(task.done());
  const std::jthread worker(jobs_.at(0));
  EXPECT_THROW(loop_.finish(std::move(task)), std::runtime_error);
}

TEST_F(Offloading, WorkOfAnActorThatHasEndedNeverBegins) {
  bool began = false;
  EXPECT_FALSE(offloader_.run(kLong, [&began] { began = true; }).done());
  jobs_.at(0)();
  EXPECT_FALSE(began);
}

TEST_F(Offloading, AnActorThatEndsWaitsForWorkThatHasBegun) {
  std::latch began(1);
  std::latch ending(1);
  std::atomic<bool> finished = false;
  auto task = offloader_.run(kLong, [&] {
    began.count_down();
    ending.wait();
    // Time for an actor that does not wait to get ahead. A slow machine cannot make this fail.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    finished = true;
  });
  const std::jthread worker(jobs_.at(0));
  began.wait();
  ending.count_down();
  task = {};
  EXPECT_TRUE(finished);
}

}  // namespace
}  // namespace tiltyard::actors
