#include "core/log/combined_index_set.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <tuple>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

bool is_shard_of(const ShardName& name, const CombinedIndex& index) {
  return name == index.shard_name(name.shard);
}

/// The index that `name` is a shard of, if that was made from segments that are all live.
std::optional<CombinedIndex> index_named(const ShardName& name, std::span<const SegmentName> live) {
  const auto first =
      std::ranges::lower_bound(live, name.first, {}, &SegmentName::first) - live.begin();
  const auto end = std::ranges::upper_bound(live, name.end, {}, &SegmentName::end) - live.begin();
  if (first >= end || std::cmp_greater(end - first, CombinedIndex::kMaxSegments))
    return std::nullopt;
  CombinedIndex index(live, first, end, name.shards);
  if (!is_shard_of(name, index)) return std::nullopt;
  return index;
}

/// Earlier ones first, and of those that start together the widest.
bool is_preferred_index(const CombinedIndex& a, const CombinedIndex& b) {
  return std::tuple(a.first_segment(), b.end_segment(), a.shards()) <
         std::tuple(b.first_segment(), a.end_segment(), b.shards());
}

}  // namespace

CombinedIndexSet::CombinedIndexSet(const SegmentSet& segments, std::set<ShardName> listed)
    : listed_(std::move(listed)) {
  std::vector<CombinedIndex> fitting;
  for (const ShardName& name : listed_) {
    if (!fitting.empty() && is_shard_of(name, fitting.back())) continue;
    if (auto index = index_named(name, segments.live())) {
      fitting.push_back(*std::move(index));
    } else {
      obsolete_.push_back(name);
    }
  }

  std::ranges::sort(fitting, is_preferred_index);
  for (CombinedIndex& index : fitting) {
    const std::size_t covered = usable_.empty() ? 0 : usable_.back().end_segment();
    if (index.end_segment() <= covered) {
      obsolete_.insert(obsolete_.end(), listed_.lower_bound(index.shard_name(0)),
                       listed_.upper_bound(index.shard_name(index.shards() - 1)));
    } else if (index.first_segment() >= covered && !first_missing_shard(index)) {
      usable_.push_back(std::move(index));
    }
  }
}

std::optional<ShardPlan> CombinedIndexSet::plan(const SegmentSet& segments,
                                                const ArchiveTuning& tuning) const {
  if (segments.start_of_newest(tuning.max_filter_bytes / 2) == 0) return std::nullopt;
  // Segments that no index covers cost a lookup the most, so they come first.
  auto planned = plan_from_segments(segments, tuning);
  if (planned) return planned;
  return plan_from_parts(segments);
}

std::optional<std::uint32_t> CombinedIndexSet::first_missing_shard(
    const CombinedIndex& index) const {
  for (std::uint32_t shard = 0; shard < index.shards(); ++shard) {
    if (!listed_.contains(index.shard_name(shard))) return shard;
  }
  return std::nullopt;
}

std::optional<ShardPlan> CombinedIndexSet::plan_from_segments(const SegmentSet& segments,
                                                              const ArchiveTuning& tuning) const {
  const std::size_t width = std::min(tuning.merge_width, CombinedIndex::kMaxSegments);
  std::size_t first = 0;
  for (const CombinedIndex& next : usable_) {
    // A hole, such as a repair leaves, gains no segments, so it is filled however narrow it is.
    if (first < next.first_segment()) {
      const std::size_t end = std::min(first + width, next.first_segment());
      return plan_for(CombinedIndex(segments.live(), first, end, 1), {});
    }
    first = next.end_segment();
  }
  if (first + width > segments.count_settled(tuning)) return std::nullopt;
  return plan_for(CombinedIndex(segments.live(), first, first + width, 1), {});
}

std::optional<ShardPlan> CombinedIndexSet::plan_from_parts(const SegmentSet& segments) const {
  // The smallest pair goes first, since it saves a lookup as much as any and is soonest done.
  std::size_t best = 0;
  for (std::size_t i = 1; i < usable_.size(); ++i) {
    const CombinedIndex& older = usable_[i - 1];
    const CombinedIndex& newer = usable_[i];
    const bool fits = newer.end_segment() - older.first_segment() <= CombinedIndex::kMaxSegments &&
                      newer.shards() < CombinedIndex::kMaxShards;
    const bool is_smaller = best == 0 || newer.shards() < usable_[best].shards();
    if (fits && older.shards() <= newer.shards() && is_smaller) best = i;
  }
  if (best == 0) return std::nullopt;
  const CombinedIndex& older = usable_[best - 1];
  const CombinedIndex& newer = usable_[best];
  return plan_for(CombinedIndex(segments.live(), older.first_segment(), newer.end_segment(),
                                2 * newer.shards()),
                  {older, newer});
}

ShardPlan CombinedIndexSet::plan_for(CombinedIndex index, std::vector<CombinedIndex> parts) const {
  const std::optional<std::uint32_t> shard = first_missing_shard(index);
  // With all its shards it would be usable already.
  INVARIANT(shard.has_value());
  return {std::move(index), *shard, std::move(parts)};
}

}  // namespace tiltyard::core
