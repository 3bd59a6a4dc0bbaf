#include "simulations/world/world.h"

#include <algorithm>

namespace tiltyard::sim {

Job World::stage_by(Author author, const Workload& workload) {
  const std::uint64_t head = history.head().number();
  std::uint64_t read = head;
  if (head > 1 && !faults_stopped && random.chance(0.5)) {
    read -= random.between(0, std::min(scenario.staleness, head - 1));
    while (history.lost.contains(read)) ++read;
  }
  Stager stager(workshop, history.versions[read], author);
  if (head == 0 && author == Author::kClient && random.chance(0.3)) {
    stager.create_from_rows();
  } else if (head == 0) {
    stager.overwrite();
  } else if (workload) {
    workload(stager);
  }
  if (stager.job().steps.empty()) stager.append(1);
  return std::move(stager.job());
}

}  // namespace tiltyard::sim
