// Switches one bug on, and succeeds if the given checker catches it within the given seeds.
#include <cstdint>
#include <iostream>

#include <absl/strings/numbers.h>

#include "simulations/planted/planted.h"
#include "simulations/world/run.h"

int main(int argc, char** argv) {
  std::uint64_t seeds = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[3], &seeds)) {
    std::cerr << "Usage: tiltyard-sim-planted BUG CHECKER SEEDS\n";
    return 2;
  }
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    tiltyard::sim::planted_bug = argv[1];
    const auto violation =
        tiltyard::sim::run(seed, {}, tiltyard::sim::Recording::kHashOnly).violation;
    if (!violation || violation->checker() != argv[2]) continue;
    std::cout << "seed " << seed << " failed " << argv[2] << ": " << violation->what() << '\n';
    tiltyard::sim::planted_bug = {};
    if (!tiltyard::sim::run(seed, {}, tiltyard::sim::Recording::kHashOnly).violation) return 0;
    std::cout << "but it fails without the bug too\n";
    return 1;
  }
  std::cout << argv[2] << " missed " << argv[1] << " in " << seeds << " seeds\n";
  return 1;
}
