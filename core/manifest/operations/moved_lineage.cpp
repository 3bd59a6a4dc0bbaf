#include "core/manifest/operations/moved_lineage.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::core {

absl::StatusOr<MovedLineage> MovedLineage::of(std::span<const pb::DataFragment* const> sources,
                                              const RowsByFragment* moved) {
  MovedLineage lineage;
  for (const pb::DataFragment* source : sources) {
    if (moved == nullptr) {
      RETURN_IF_ERROR(lineage.add(*source, nullptr));
    } else if (const auto offsets = moved->find(source->id()); offsets != moved->end()) {
      RETURN_IF_ERROR(lineage.add(*source, &offsets->second));
    }
  }
  // A row that was moved before left a deleted copy behind, under the same id. So one cohort may
  // lie within another.
  std::vector<Cohort> all = std::exchange(lineage.cohorts_, {});
  std::ranges::sort(all, {}, &Cohort::first_id);
  for (const Cohort& cohort : all) {
    if (lineage.cohorts_.empty() || cohort.end_id > lineage.cohorts_.back().end_id) {
      lineage.cohorts_.push_back(cohort);
    }
  }
  return lineage;
}

absl::Status MovedLineage::add(const pb::DataFragment& source, const Bitmap* offsets) {
  ASSIGN_OR_RETURN(RowIds ids, row_ids_of(source));
  ASSIGN_OR_RETURN(RowVersions created, created_at_of(source));
  if (offsets != nullptr) {
    ASSIGN_OR_RETURN(ids, ids.only(*offsets));
    ASSIGN_OR_RETURN(created, created.only(*offsets));
  }
  auto id = ids.runs().begin();
  auto stamp = created.runs().begin();
  for (std::uint64_t offset = 0; offset < ids.size();) {
    const std::uint64_t end = std::min(id->offset + id->count, stamp->offset + stamp->count);
    cohorts_.push_back({.first_id = id->first + (offset - id->offset),
                        .end_id = id->first + (end - id->offset),
                        .created_at = stamp->first});
    if (end == id->offset + id->count) ++id;
    if (end == stamp->offset + stamp->count) ++stamp;
    offset = end;
  }
  return absl::OkStatus();
}

absl::StatusOr<RowVersions> MovedLineage::created_at(const RowIds& ids) const {
  RowVersions versions;
  for (const RowIds::Run& run : ids.runs()) {
    auto cohort = std::ranges::upper_bound(cohorts_, run.first, {}, &Cohort::end_id);
    for (std::uint64_t id = run.first, end = run.first + run.count; id < end; ++cohort) {
      if (cohort == cohorts_.end() || id < cohort->first_id) {
        return invalid("row id %d belongs to no row that the Update removes", id);
      }
      const std::uint64_t count = std::min(end, cohort->end_id) - id;
      versions.append(cohort->created_at, count);
      id += count;
    }
  }
  return versions;
}

absl::Status check_distinct(std::span<const RowIds> sequences) {
  std::vector<RowIds::Run> runs;
  for (const RowIds& ids : sequences) runs.insert(runs.end(), ids.runs().begin(), ids.runs().end());
  std::ranges::sort(runs, {}, &RowIds::Run::first);
  const auto overlap = std::ranges::adjacent_find(
      runs, [](const auto& a, const auto& b) { return b.first - a.first < a.count; });
  if (overlap == runs.end()) return absl::OkStatus();
  return invalid("row id %d is given twice", (overlap + 1)->first);
}

}  // namespace tiltyard::core
