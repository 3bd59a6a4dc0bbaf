#include "core/verify/reuse_checks.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

Bitmap stated_coverage(const pb::IndexMetadata& segment) {
  return coverage_of(segment).value_or(Coverage()).value_or(Bitmap());
}

/// What `segment` covered in another version's list. Empty if it is not in that list.
Bitmap coverage_in(const IndexList& list, const pb::IndexMetadata& segment) {
  const auto same_segment = std::ranges::find_if(list, [&](const pb::IndexMetadata& entry) {
    return entry.uuid().uuid() == segment.uuid().uuid();
  });
  return same_segment == list.end() ? Bitmap() : stated_coverage(*same_segment);
}

}  // namespace

ReuseAudit::ReuseAudit(const TableState& state, const pb::ReuseHistory& history) : state_(state) {
  auto ledger = Ledger::of(history);
  // Only a Lance that heeds the bitmaps can open a table with a tagged history.
  if (!ledger.ok() || has_tagged_entry(state.indices)) return;
  ledger_ = *std::move(ledger);
  const Bitmap live = state.fragments.ids();
  for (const pb::IndexMetadata& segment : state.indices) {
    // Readers do not consult a segment that covers nothing.
    if (is_system_entry(segment) || stated_coverage(segment).empty()) continue;
    const Bitmap covered = ledger_.translate(stated_coverage(segment));
    for (const pb::ReuseVersion& version : history.legacy_versions()) {
      if (version.dataset_version() < segment.dataset_version()) continue;
      for (const pb::ReuseGroup& record : version.groups()) {
        if (covered.intersects(fragment_ids(record.destinations()))) continue;
        const Bitmap sources = fragment_ids(record.sources());
        const Bitmap destinations = ledger_.destinations_of(sources);
        if (covered.intersects(destinations) || !live.intersects(destinations)) continue;
        suspects_.push_back({&segment, version.dataset_version(),
                             sources | ledger_.sources_of(sources), destinations,
                             live & destinations});
      }
    }
  }
}

std::vector<std::uint64_t> ReuseAudit::versions_needed() const {
  std::set<std::uint64_t> versions;
  for (const Suspect& suspect : suspects_) versions.insert({suspect.version, suspect.version + 1});
  return {versions.begin(), versions.end()};
}

auto ReuseAudit::weigh(const Suspect& suspect,
                       const std::map<std::uint64_t, IndexList>& lists) const -> Evidence {
  const pb::IndexMetadata& segment = *suspect.segment;
  // It still names some of the rows' old fragments, but too few to be credited with the new ones.
  if (stated_coverage(segment).intersects(suspect.origins)) return Evidence::kMisled;

  const auto before = lists.find(suspect.version);
  const auto after = lists.find(suspect.version + 1);
  if (before != lists.end() && after != lists.end()) {
    // If it followed at first, a later write in place withdrew it, as one by Lance would have.
    const bool held = coverage_in(before->second, segment).intersects(suspect.origins);
    const bool followed =
        coverage_in(after->second, segment).intersects(suspect.origins | suspect.destinations);
    return held && !followed ? Evidence::kMisled : Evidence::kCleared;
  }
  return infer(suspect);
}

auto ReuseAudit::infer(const Suspect& suspect) const -> Evidence {
  // An index is built on all the fragments that no segment of it covers. The record's were there by
  // then if it covers a later one, or if an index that was built no later than next covers them.
  const pb::IndexMetadata& segment = *suspect.segment;
  bool existed = !stated_coverage(segment).all_below(suspect.origins.min());
  for (const pb::IndexMetadata& other : state_.indices) {
    if (is_system_entry(other) ||
        !ledger_.translate(stated_coverage(other)).intersects(suspect.uncovered)) {
      continue;
    }
    if (other.name() == segment.name()) return Evidence::kCleared;
    existed |= other.dataset_version() <= std::min(segment.dataset_version() + 1, suspect.version);
  }
  const auto untouched = [this](std::uint32_t id) {
    return !may_have_been_written_in_place(state_.fragments.find(id).value());
  };
  return existed && std::ranges::any_of(suspect.uncovered.values(), untouched) ? Evidence::kMisled
                                                                               : Evidence::kGone;
}

void ReuseAudit::report(const std::map<std::uint64_t, IndexList>& lists, Findings& findings) const {
  std::map<std::string, Bitmap> misled;
  std::map<std::string, Bitmap> doubtful;
  for (const Suspect& suspect : suspects_) {
    const Evidence evidence = weigh(suspect, lists);
    if (evidence == Evidence::kCleared) continue;
    auto& verdicts = evidence == Evidence::kMisled ? misled : doubtful;
    verdicts[segment_label(*suspect.segment)] |= suspect.uncovered;
  }
  for (const auto& [segment, fragments] : misled) {
    findings.problem(
        "a reuse record leads %s to rows of fragments %s, which it does not cover, so an upsert by "
        "pylance 0.38 finds them twice; build the index again, or drop it",
        segment, absl::FormatStreamed(fragments));
  }
  for (const auto& [segment, fragments] : doubtful) {
    findings.note(
        "not checked: whether a reuse record leads %s to rows of fragments %s, since cleanup has "
        "taken the versions that would show it. If upserts are ambiguous, build the index again",
        segment, absl::FormatStreamed(fragments));
  }
}

}  // namespace tiltyard::core
