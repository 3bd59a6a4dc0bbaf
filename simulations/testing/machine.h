// What lies behind `testing::Simulation`: the loop, the disks, and the coordinators that use them.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "api/platform.h"
#include "simulations/kernel/loop.h"
#include "simulations/storage/disk.h"
#include "simulations/storage/simulated_store.h"
#include "simulations/testing/fault_chooser.h"

namespace tiltyard::sim {

/// Handles to its coordinators share it, so it may outlive `end`. Every call must come from the
/// thread that made it.
class Machine final : public io::EventLoop, public std::enable_shared_from_this<Machine> {
 public:
  Machine(std::uint64_t seed, const testing::SimulationOptions& options,
          std::shared_ptr<FaultChooser> chooser);

  /// Crashes all, drops whatever is scheduled, and gives the thread back to the real machine.
  void end();

  std::uint64_t seed() const { return seed_; }
  Loop& loop();
  /// `location` is canonical.
  Disk& disk_at(const std::string& location);

  /// Names the next coordinator that starts. Others are numbered.
  void name_next(std::string name);
  /// Without a name it crashes all. False if no coordinator has ever had the name.
  bool crash(std::optional<std::string_view> name);
  void cut_power();
  void act_after(Duration delay, std::function<void()> action);
  void act_after_next(Target target, std::function<void()> action);
  void cancel_actions();
  /// Null until it fails.
  std::exception_ptr see_failure() {
    is_failure_seen_ = failure_ != nullptr;
    return failure_;
  }
  bool has_failed_unseen() const { return failure_ && !is_failure_seen_; }

  Duration wall() const override { return loop_.wall(); }
  Duration steady() const override;
  void after(Duration delay, std::function<void()> step) override;
  /// Throws the failure, if there is one.
  void run_until(const std::function<bool()>& is_done, Duration deadline) override;
  void fail(std::exception_ptr error) override;

 private:
  class ProcessPlatform;

  /// One coordinator.
  struct Process {
    std::string name;
    bool has_crashed = false;
    std::vector<std::weak_ptr<SimulatedStore>> stores;
    std::vector<std::weak_ptr<actors::Pipeline>> pipelines;
  };

  void check_thread() const;
  /// Makes it fail the simulation if it throws, and do nothing once it is cancelled.
  std::function<void()> guarded(std::function<void()> action);
  void take_step(Duration limit);
  std::unique_ptr<api::Platform> start_process();
  static void stop(Process& process);
  void on_arrival(const Call& call);

  std::uint64_t seed_;
  std::uint64_t max_steps_;
  std::thread::id thread_ = std::this_thread::get_id();
  // The loop's actions refer to these two, so they must outlive it.
  std::map<std::string, Disk> disks_;
  Faults faults_;
  Loop loop_;
  std::optional<api::PlatformOverride> override_;
  std::string next_name_;
  std::vector<std::shared_ptr<Process>> processes_;
  std::vector<std::pair<Target, std::function<void()>>> triggers_;
  std::uint64_t cancellations_ = 0;
  std::uint64_t steps_ = 0;
  std::exception_ptr failure_;
  bool is_failure_seen_ = false;
};

}  // namespace tiltyard::sim
