// The store through which one process reaches a simulated disk, with faults and in virtual time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "simulations/kernel/loop.h"
#include "simulations/storage/disk_store.h"
#include "simulations/storage/faulty_store.h"

namespace tiltyard::sim {

class SimulatedStore final : public FaultyStore {
 public:
  /// `faults` is consulted at each call, so it may be changed meanwhile.
  SimulatedStore(Loop& loop, Disk& disk, const Faults& faults, const std::string& process,
                 DiskStore::Syncing syncing = DiskStore::Syncing::kOn)
      : SimulatedStore(loop, disk, faults, process,
                       std::make_shared<DiskStore>(disk, loop.trace(), process, syncing)) {}

  /// Call this when the process dies. Calls already sent may still take effect, and later ones do
  /// not. All are answered with Cancelled, for the sake of a caller that is blocked in one.
  void disconnect() { disconnected_ = true; }
  /// When the store last gave its process an error or wrong bytes.
  std::optional<Duration> last_fault() const { return last_fault_; }

  /// Called when a call has reached the disk, and has yet to be answered unless it is late.
  std::function<void(const Call&)> on_arrival;

 private:
  SimulatedStore(Loop& loop, Disk& disk, const Faults& faults, const std::string& process,
                 std::shared_ptr<DiskStore> store);

  CallPlan plan(const Call& call) override;
  Duration now() const override { return loop_.now(); }
  void after(Duration delay, std::function<void()> action) override;
  void arrive(const FlightPtr& flight, Fault fault) override;
  void answer(const Flight& flight, const absl::Status& injected) override;

  Loop& loop_;
  Disk& disk_;
  const Faults& faults_;
  std::shared_ptr<DiskStore> disk_store_;
  Lane lane_;
  bool disconnected_ = false;
  std::optional<Duration> last_fault_;
};

}  // namespace tiltyard::sim
