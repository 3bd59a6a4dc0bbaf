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
  Machine(std::uint64_t seed, Recording recording, std::shared_ptr<FaultChooser> chooser);

  /// Crashes all, drops whatever is scheduled, and gives the thread back to the real machine.
  void end();

  /// Throws on any other thread.
  void check_thread() const;
  std::uint64_t seed() const { return seed_; }
  Loop& loop() { return loop_; }
  /// `location` is canonical.
  Disk& disk_at(const std::string& location);

  /// Names the next coordinator that starts. Others are numbered.
  void name_next(std::string name) { next_name_ = std::move(name); }
  /// Without a name it crashes all. False if no coordinator has ever had the name.
  bool crash(std::optional<std::string_view> name);
  void cut_power();
  void after_next(Target target, std::function<void()> action);

  Duration wall() const override { return loop_.wall(); }
  Duration steady() const override;
  void after(Duration delay, std::function<void()> step) override;
  /// Throws if it would never return. So does every later call, since a callback's exception goes
  /// no further than the log.
  void run_until(const std::function<bool()>& is_done, Duration deadline) override;

 private:
  class ProcessPlatform;

  /// One coordinator.
  struct Process {
    std::string name;
    bool has_crashed = false;
    std::vector<std::weak_ptr<SimulatedStore>> stores;
    std::vector<std::weak_ptr<actors::Pipeline>> pipelines;
  };

  std::unique_ptr<api::Platform> start_process();
  void stop(Process& process);
  void on_arrival(const Call& call);

  std::uint64_t seed_;
  std::thread::id thread_ = std::this_thread::get_id();
  // The loop's actions refer to these two, so they must outlive it.
  std::map<std::string, Disk> disks_;
  Faults faults_;
  Loop loop_;
  std::optional<api::PlatformOverride> override_;
  std::string next_name_;
  std::vector<std::shared_ptr<Process>> processes_;
  std::vector<std::pair<Target, std::function<void()>>> triggers_;
  std::exception_ptr failure_;
};

}  // namespace tiltyard::sim
