// Runs a workload, a fault and a checker of your own in the simulator, beside its own checkers.
// It takes the arguments of tiltyard-sim: try `--runs 100`.
#include <set>

#include "simulations/simulator.h"

namespace sim = tiltyard::sim;

namespace {

/// Users sign up for a handful of popular names, and leave again.
void sign_up_or_leave(sim::Stager& stager) {
  if (stager.random().chance(0.6)) {
    stager.upsert(static_cast<sim::Value>(stager.random().between(1, 5)));
  } else {
    stager.remove(stager.pick_rows(2));
  }
}

/// A gateway that often times out after it has stored a manifest.
sim::Fault flaky_gateway(const sim::Call& call, sim::Random& random) {
  const bool publishes = call.method == "create" && call.path.starts_with("_versions/");
  return publishes && random.chance(0.3) ? sim::Fault::kLostReply : sim::Fault::kNone;
}

void check_names_are_unique(const sim::TableVersion& version) {
  std::set<sim::Value> names;
  for (const auto& [key, row] : version.contents.rows) {
    const sim::Value name = row.cells[sim::kClaimField];
    sim::require(name == sim::kNull || names.insert(name).second, "unique_names",
                 "v%d has name %d twice", version.number(), name);
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Whatever is not set here stays as the seed drew it.
  return sim::simulate(argc, argv, [](sim::Scenario& scenario) {
    scenario.object_store = true;
    scenario.coordinators = 2;
    scenario.workload = sign_up_or_leave;
    scenario.faults.choose = flaky_gateway;
    scenario.check = check_names_are_unique;
  });
}
