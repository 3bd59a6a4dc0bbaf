#include "simulations/model/history.h"

#include <algorithm>
#include <array>

#include "simulations/model/rules.h"

namespace tiltyard::sim {

bool TableVersion::is_essential() const {
  using enum Kind;
  constexpr std::array kKinds = {kOverwrite,     kRestore,     kProject, kMerge,
                                 kUpdateInPlace, kReplacement, kOverlay};
  return std::ranges::count(kKinds, applied.front().step->kind) > 0;
}

RowCounts TableVersion::counts_of(const Job& job) const {
  RowCounts counts{};
  for (const Applied& one : applied) {
    for (std::size_t i = 0; one.job.get() == &job && i < counts.size(); ++i)
      counts.at(i) += one.step->counts.at(i);
  }
  return counts;
}

Ids History::for_each_missed(const Job& job, const Step& step,
                             const std::function<void(const Encounter&)>& visit) const {
  Ids fragments = step.fragments;
  for (std::uint64_t number = job.read->number() + 1; number < versions.size(); ++number) {
    const TableVersion& version = *versions[number];
    for (const Applied& theirs : version.applied) {
      if (theirs.job.get() == &job) continue;
      visit({*this, job, step, fragments, version, theirs});
      if (theirs.step->kind == Kind::kRewrite && overlap(fragments, theirs.fragments)) {
        fragments.insert(version.new_fragments.begin(), version.new_fragments.end());
      }
    }
  }
  return fragments;
}

}  // namespace tiltyard::sim
