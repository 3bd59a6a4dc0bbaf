// One coordinator from its start to its end: the production pipeline, with its own store and clock.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/messages.h"
#include "actors/pipeline.h"
#include "simulations/storage/simulated_store.h"
#include "simulations/world/world.h"

namespace tiltyard::sim {

/// A process must outlive its actors, which stop some steps after `end` is called.
class Process final : private io::Clock {
 public:
  enum class State : std::uint8_t { kOpening, kServing, kClosing, kEnded };
  using Answer = std::function<void(const JobPtr&, const Outcome&)>;

  /// No stall comes near this, so a submission with this timeout must never be shed.
  static constexpr Duration kAmpleTimeout = std::chrono::minutes(5);

  /// Opens the table, and ends if it cannot.
  Process(World& world, std::string name);

  const std::string& name() const { return name_; }
  State state() const { return state_; }

  /// The referee hears each outcome before `answer` does.
  void submit(const std::vector<JobPtr>& jobs, std::optional<Duration> timeout,
              const Answer& answer);
  /// Submits a job that the referee is not told of.
  void submit_unrefereed(const JobPtr& job, const Answer& answer);
  void close(Duration grace);
  /// Ends the process at once, as a crash does.
  void end();
  void shift_clock(Duration by);

  /// Sends a request to the upkeep actor. `done` is not called unless the process is serving.
  template <class Result, class Request>
  void ask_upkeep(Request request, const std::function<void(Result)>& done) {
    if (state_ != State::kServing) return;
    request.done =
        std::make_shared<actors::CompletionOf<Result>>([&loop = world_.loop, done](Result result) {
          loop.next([done, result = std::move(result)] { done(result); });
        });
    pipeline_->ask_upkeep({std::move(request)});
  }
  std::uint64_t merges() const { return pipeline_->statistics().upkeep.merges; }

 private:
  Duration wall() const override;
  Duration steady() const override { return world_.loop.now(); }

  void on_log_message(Severity severity, const std::string& message);
  bool had_fault_since(Duration time) const;

  World& world_;
  std::string name_;
  State state_ = State::kOpening;
  Duration skew_{0};
  std::size_t unanswered_ = 0;
  Duration first_deadline_ = Duration::max();
  std::shared_ptr<SimulatedStore> store_;
  std::unique_ptr<actors::Pipeline> pipeline_;
};

}  // namespace tiltyard::sim
