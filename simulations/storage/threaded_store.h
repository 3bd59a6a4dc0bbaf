// A real store with faults, under real threads.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "simulations/storage/delay_thread.h"
#include "simulations/storage/faulty_store.h"

namespace tiltyard::sim {

/// Safe on any thread.
class ThreadedStore final : public FaultyStore {
 public:
  /// It is called on several threads at once.
  using Planner = std::function<CallPlan(const Call&)>;

  ThreadedStore(std::shared_ptr<io::Store> store, Planner planner,
                std::shared_ptr<DelayThread> delays)
      : FaultyStore(std::move(store), /*process=*/""),
        planner_(std::move(planner)),
        delays_(std::move(delays)) {}

 private:
  CallPlan plan(const Call& call) override { return planner_(call); }
  Duration now() const override { return io::system_clock().steady(); }
  void after(Duration delay, std::function<void()> action) override {
    delays_->after(delay, std::move(action));
  }

  Planner planner_;
  std::shared_ptr<DelayThread> delays_;
};

}  // namespace tiltyard::sim
