#include "simulations/testing/fault_chooser.h"

#include <algorithm>
#include <stdexcept>

namespace tiltyard::sim {

namespace {

void check_delay(Duration delay) {
  if (delay < Duration::zero() || delay > std::chrono::hours(1))
    throw std::invalid_argument("the delay of a fault must be from zero to an hour");
}

}  // namespace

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
  check_delay(rates.longest_stall);
  const std::scoped_lock lock(mutex_);
  rates_ = rates;
}

void FaultChooser::strike_next(Target target, Fault fault, Duration delay) {
  check_delay(delay);
  if (fault == Fault::kCorruption && target != Target::kRead)
    throw std::invalid_argument("only a read can be corrupted");
  const std::scoped_lock lock(mutex_);
  scripted_.push_back({target, fault, delay});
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

std::uint64_t FaultChooser::pending() const {
  const std::scoped_lock lock(mutex_);
  return scripted_.size();
}

Fault FaultChooser::choose(const Call& call, Random& random, Faults& faults) {
  const std::scoped_lock lock(mutex_);
  const auto script = std::ranges::find_if(
      scripted_, [&call](const Scripted& one) { return is_target(call, one.target); });
  const bool is_scripted = script != scripted_.end();
  const Fault fault = is_scripted ? script->fault : draw_fault(rates_, call, random);
  faults.least_stall = is_scripted ? script->delay : Duration::zero();
  faults.stall = is_scripted ? script->delay : rates_.longest_stall;
  if (is_scripted) scripted_.erase(script);
  count_ += fault == Fault::kNone ? 0 : 1;
  return fault;
}

CallPlan FaultChooser::plan(const Call& call, Random& random) {
  const std::scoped_lock lock(mutex_);
  Faults faults{.latency = Duration::zero()};
  faults.choose = [&](const Call& same, Random& dice) { return choose(same, dice, faults); };
  return faults.plan(call, random);
}

}  // namespace tiltyard::sim

namespace tiltyard::testing {

FaultControl::FaultControl() : chooser_(std::make_shared<sim::FaultChooser>()) {}
void FaultControl::set_rates(const FaultRates& rates) { chooser_->set_rates(rates); }
void FaultControl::strike_next(Target target, Fault fault, Duration delay) {
  chooser_->strike_next(target, fault, delay);
}
std::uint64_t FaultControl::pending() const { return chooser_->pending(); }
void FaultControl::clear() { chooser_->clear(); }
std::uint64_t FaultControl::count() const { return chooser_->count(); }

}  // namespace tiltyard::testing
