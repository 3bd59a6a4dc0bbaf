// Switches one bug on, and succeeds if the given checker catches it within the given seeds.
//
// A rare bug takes hundreds of seeds to find. So the seed that caught it is noted in the working
// folder, and the next search starts there and wraps around.
#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>

#include <absl/strings/numbers.h>

#include "simulations/planted/planted.h"
#include "simulations/world/run.h"

int main(int argc, char** argv) {
  std::uint64_t seeds = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[3], &seeds)) {
    std::cerr << "Usage: tiltyard-sim-planted BUG CHECKER SEEDS\n";
    return 2;
  }
  const std::string note = std::string(argv[1]) + ".seed";
  std::uint64_t first = 1;
  std::ifstream(note) >> first;
  for (std::uint64_t tried = 0; tried < seeds; ++tried) {
    const std::uint64_t seed = 1 + ((first - 1 + tried) % seeds);
    tiltyard::sim::planted_bug = argv[1];
    const auto violation =
        tiltyard::sim::run(seed, {}, tiltyard::sim::Recording::kHashOnly).violation;
    if (!violation || violation->checker() != argv[2]) continue;
    std::cout << "seed " << seed << " failed " << argv[2] << ": " << violation->what() << '\n';
    std::ofstream(note) << seed << '\n';
    tiltyard::sim::planted_bug = {};
    if (!tiltyard::sim::run(seed, {}, tiltyard::sim::Recording::kHashOnly).violation) return 0;
    std::cout << "but it fails without the bug too\n";
    return 1;
  }
  std::cout << argv[2] << " missed " << argv[1] << " in " << seeds << " seeds\n";
  return 1;
}
