#include "simulations/testing/fault_chooser.h"

#include <algorithm>
#include <stdexcept>

namespace tiltyard::sim {

bool is_target(const Call& call, Target target) {
  switch (target) {
    case Target::kAnyCall:
      return true;
    case Target::kManifestPut:
      return call.method == "create" && call.path.starts_with("_versions/");
    case Target::kFileWrite:
      return call.method == "write";
    case Target::kRead:
      return call.method == "read";
    case Target::kListing:
      return call.method == "list";
    case Target::kSync:
      return call.method == "sync";
    case Target::kRemoval:
      return call.method.starts_with("remove");
  }
  return false;
}

void FaultChooser::set_rates(const FaultRates& rates) {
  const auto is_chance = [](double rate) { return rate >= 0 && rate <= 1; };
  if (!std::ranges::all_of(std::initializer_list{rates.stall, rates.refusal, rates.error,
                                                 rates.lost_reply, rates.late, rates.corruption},
                           is_chance))
    throw std::invalid_argument("the rate of a fault must be from 0 to 1");
  if (rates.longest_stall < Duration::zero() || rates.longest_stall > std::chrono::hours(1))
    throw std::invalid_argument("longest_stall must be from zero to an hour");
  const std::scoped_lock lock(mutex_);
  rates_ = rates;
}

void FaultChooser::strike_next(Target target, Fault fault) {
  if (fault == Fault::kCorruption && target != Target::kRead)
    throw std::invalid_argument("only a read can be corrupted");
  const std::scoped_lock lock(mutex_);
  scripted_.emplace_back(target, fault);
}

void FaultChooser::clear() {
  const std::scoped_lock lock(mutex_);
  rates_ = {};
  scripted_.clear();
}

std::uint64_t FaultChooser::count() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

Duration FaultChooser::longest_stall() const {
  const std::scoped_lock lock(mutex_);
  return rates_.longest_stall;
}

Fault FaultChooser::choose(const Call& call, Random& random) {
  const std::scoped_lock lock(mutex_);
  const auto script = std::ranges::find_if(
      scripted_, [&call](const auto& scripted) { return is_target(call, scripted.first); });
  const Fault fault = script != scripted_.end() ? script->second : draw_fault(rates_, call, random);
  if (script != scripted_.end()) scripted_.erase(script);
  count_ += fault == Fault::kNone ? 0 : 1;
  return fault;
}

CallPlan FaultChooser::plan(const Call& call, Random& random) {
  const std::scoped_lock lock(mutex_);
  const Faults faults{.latency = Duration::zero(),
                      .stall = rates_.longest_stall,
                      .choose = std::bind_front(&FaultChooser::choose, this)};
  return faults.plan(call, random);
}

}  // namespace tiltyard::sim

namespace tiltyard::testing {

FaultControl::FaultControl() : chooser_(std::make_shared<sim::FaultChooser>()) {}
void FaultControl::set_rates(const FaultRates& rates) { chooser_->set_rates(rates); }
void FaultControl::strike_next(Target target, Fault fault) { chooser_->strike_next(target, fault); }
void FaultControl::clear() { chooser_->clear(); }
std::uint64_t FaultControl::count() const { return chooser_->count(); }

}  // namespace tiltyard::testing
