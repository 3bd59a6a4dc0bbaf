#include "simulations/world/fleet.h"

#include <algorithm>

namespace tiltyard::sim {

Fleet::~Fleet() {
  end_all();
  world_.loop.wind_down();
}

Process& Fleet::at(std::size_t slot) {
  Process*& process = slots_.at(slot);
  if (process == nullptr || process->state() == Process::State::kEnded) process = &start();
  return *process;
}

Process& Fleet::start() {
  return processes_.emplace_back(world_, absl::StrFormat("yard-%d", processes_.size() + 1));
}

void Fleet::close_all_but(const Process* spared, Duration grace) {
  for (Process& process : processes_) {
    if (&process == spared) continue;
    if (process.state() == Process::State::kOpening) process.end();
    process.close(grace);
  }
}

void Fleet::end_all() { std::ranges::for_each(processes_, &Process::end); }

bool Fleet::all_ended() const {
  return std::ranges::all_of(
      processes_, [](const Process& process) { return process.state() == Process::State::kEnded; });
}

}  // namespace tiltyard::sim
