#include "simulations/storage/simulated_store.h"

#include <algorithm>
#include <utility>

namespace tiltyard::sim {
namespace {

std::string probe_of(Fault fault) { return "fault." + std::string(name_of(fault)); }

}  // namespace

SimulatedStore::SimulatedStore(Loop& loop, Disk& disk, const Faults& faults,
                               const std::string& process, std::shared_ptr<DiskStore> store)
    : FaultyStore(store, process),
      loop_(loop),
      disk_(disk),
      faults_(faults),
      disk_store_(std::move(store)),
      lane_{process, "store"} {
  for (const Fault fault : {Fault::kStall, Fault::kRefusal, Fault::kError, Fault::kLostReply,
                            Fault::kLate, Fault::kCorruption}) {
    loop_.trace().declare_probe(probe_of(fault));
  }
  loop_.trace().declare_probe("fault.flipped_bit");
}

CallPlan SimulatedStore::plan(const Call& call) {
  if (disconnected_) return {.fault = Fault::kRefusal};
  CallPlan plan = faults_.plan(call, loop_.random());
  if (plan.fault != Fault::kNone) loop_.trace().probe(probe_of(plan.fault));
  const Duration frozen = std::max(faults_.frozen_until - loop_.now(), Duration::zero());
  plan.outbound += frozen;
  if (plan.fault == Fault::kLate) plan.inbound += frozen;
  return plan;
}

void SimulatedStore::after(Duration delay, std::function<void()> action) {
  // Time must pass, or a loop of calls could keep every timer from firing.
  loop_.after(delay + Duration(1), std::move(action));
}

void SimulatedStore::arrive(const FlightPtr& flight, Fault fault) {
  const Request& request = *flight->request;
  if (fault == Fault::kError && request.method == "sync") {
    // Whoever wrote a file whose pages were dropped writes it again, some time later.
    disk_store_->fail_next_sync([this](const std::string& path) {
      loop_.within(faults_.stall, [&disk = disk_, path] { disk.write_again(path); });
    });
    fault = Fault::kNone;
  }
  FaultyStore::arrive(flight, fault);
  if (on_arrival && !disconnected_) on_arrival(call_of(request));
}

void SimulatedStore::answer(const Flight& flight, const absl::Status& injected) {
  const Request& request = *flight.request;
  if (disconnected_) {
    FaultyStore::answer(flight, absl::CancelledError("the process has crashed"));
    return;
  }
  const absl::Status& status = injected.ok() ? flight.status : injected;
  if (flight.plan.fault > Fault::kStall || absl::IsResourceExhausted(status) ||
      absl::IsDataLoss(status))
    last_fault_ = loop_.now();
  if (flight.has_flipped_bit) loop_.trace().probe("fault.flipped_bit");
  loop_.trace().span(lane_, flight.sent, "%s %s: %s %s", request.method, request.first_path(),
                     absl::StatusCodeToString(status.code()), name_of(flight.plan.fault));
  if (status.ok() && request.method == "create") disk_store_->sync_name(request.paths[0]);
  FaultyStore::answer(flight, injected);
}

}  // namespace tiltyard::sim
