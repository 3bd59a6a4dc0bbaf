// What a listing of the archive says of its combined indices: which to use, remove and build.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "core/log/combined_index.h"
#include "core/log/segment_set.h"

namespace tiltyard::core {

struct ShardPlan {
  CombinedIndex index;
  std::uint32_t shard = 0;
  /// The indices that it replaces, in order. With none, it is made from its segments' own.
  std::vector<CombinedIndex> parts;
};

class CombinedIndexSet {
 public:
  CombinedIndexSet() = default;
  CombinedIndexSet(const SegmentSet& segments, std::set<ShardName> listed);

  const std::set<ShardName>& listed() const { return listed_; }
  /// Indices of live segments that have all their shards. They are in order, and do not overlap.
  const std::vector<CombinedIndex>& usable() const { return usable_; }
  /// Shards that fit no live segments, or whose segments all lie in another index that is usable.
  const std::vector<ShardName>& obsolete() const { return obsolete_; }

  /// The shard to write next, if any. `segments` are those that this was made with.
  ///
  /// Nothing is planned until the segments' filters take half of `max_filter_bytes`. Then each
  /// `merge_width` settled segments get an index of one shard, and two neighbours of like size are
  /// replaced by one with twice the shards. So shards stay of one size, and the number of usable
  /// indices grows with the logarithm of the log's length.
  std::optional<ShardPlan> plan(const SegmentSet& segments, const ArchiveTuning& tuning) const;

 private:
  std::optional<std::uint32_t> first_missing_shard(const CombinedIndex& index) const;
  std::optional<ShardPlan> plan_from_segments(const SegmentSet& segments,
                                              const ArchiveTuning& tuning) const;
  std::optional<ShardPlan> plan_from_parts(const SegmentSet& segments) const;
  ShardPlan plan_for(CombinedIndex index, std::vector<CombinedIndex> parts) const;

  std::set<ShardName> listed_;
  std::vector<CombinedIndex> usable_;
  std::vector<ShardName> obsolete_;
};

}  // namespace tiltyard::core
