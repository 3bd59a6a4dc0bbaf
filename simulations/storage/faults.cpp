#include "simulations/storage/faults.h"

#include <array>
#include <utility>

namespace tiltyard::sim {

std::string_view name_of(Fault fault) {
  constexpr std::array<std::string_view, 7> kNames = {"",           "stall", "refusal",   "error",
                                                      "lost_reply", "late",  "corruption"};
  return kNames.at(static_cast<std::size_t>(fault));
}

Fault draw_fault(const FaultRates& rates, const Call& call, Random& random, double scale) {
  for (const auto& [fault, rate] :
       {std::pair(Fault::kStall, rates.stall), std::pair(Fault::kRefusal, rates.refusal),
        std::pair(Fault::kError, rates.error), std::pair(Fault::kLostReply, rates.lost_reply),
        std::pair(Fault::kLate, rates.late),
        std::pair(Fault::kCorruption, call.method == "read" ? rates.corruption : 0)}) {
    if (rate > 0 && random.chance(rate * scale)) return fault;
  }
  return Fault::kNone;
}

CallPlan Faults::plan(const Call& call, Random& random) const {
  // A braced list is evaluated in order, so it may hold several draws.
  CallPlan plan{.fault = choose ? choose(call, random) : Fault::kNone,
                .outbound = random.up_to(latency),
                .inbound = random.up_to(latency)};
  const auto draw_stall = [&] { return least_stall + random.up_to(stall - least_stall); };
  if (plan.fault == Fault::kStall) {
    Duration& way = random.chance(0.5) ? plan.outbound : plan.inbound;
    way += draw_stall();
  } else if (plan.fault == Fault::kLate) {
    plan.inbound += plan.outbound;
    plan.outbound = plan.inbound + Duration(1) + draw_stall();
  } else if (plan.fault == Fault::kCorruption) {
    plan.seed = random.next();
  }
  return plan;
}

}  // namespace tiltyard::sim
