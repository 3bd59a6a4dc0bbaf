// One index of the uuids in many neighbouring segments, so that a lookup reads one page for all of
// them, and needs none of their filters in memory.
//
// It holds the entries of the segments' own indices, spread over pages by tag. The pages are split
// into files called shards, so that an index of any size is written a few megabytes at a time. Like
// a segment's index it is only a shortcut: where a page cannot say, the segments are asked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/log/segment.h"
#include "core/log/segment_index.h"

namespace tiltyard::core {

/// What the name of a shard's file says.
struct ShardName {
  /// Nothing for any other name in the folder.
  static std::optional<ShardName> parse(std::string_view file_name);

  std::string path() const;

  /// The offsets that the whole index spans.
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  /// Of the segments' names, so that the index lapses when a repair or a merge changes any of them.
  std::uint64_t segments_hash = 0;
  /// A power of two.
  std::uint32_t shards = 1;
  std::uint32_t shard = 0;

  friend auto operator<=>(const ShardName&, const ShardName&) = default;
};

/// Consecutive pages of one shard.
struct ShardPages {
  std::string path;
  ByteRange range;
};

/// The layout of a combined index, which follows from its segments' names and its number of shards.
class CombinedIndex {
 public:
  /// An entry numbers its segment in 16 bits.
  static constexpr std::size_t kMaxSegments = 1 << 16;
  static constexpr std::uint32_t kMaxShards = 1 << 20;

  /// The index of `live[first_segment]` up to `live[end_segment]`.
  CombinedIndex(std::span<const SegmentName> live, std::size_t first_segment,
                std::size_t end_segment, std::uint32_t shards);

  std::size_t first_segment() const { return first_segment_; }
  std::size_t end_segment() const { return first_segment_ + buckets_.size(); }
  std::uint32_t shards() const { return name_.shards; }
  ShardName shard_name(std::uint32_t shard) const;

  ShardPages page_for(const UuidKey& key) const { return pages_for(key.tag, key.tag); }
  /// The places in `live` of the segments that may hold the key, given what was read for
  /// `page_for(key)`. Nothing if that page is unsound or incomplete.
  std::optional<std::vector<std::size_t>> segments_for(const UuidKey& key,
                                                       std::string_view page) const;
  /// Whether `bytes` are all of those pages, and each passes its checksum.
  static bool is_sound(const ShardPages& pages, std::string_view bytes);

 private:
  friend class ShardBuilder;

  /// Pages are numbered through all shards.
  std::uint64_t page_of(std::uint32_t tag) const;
  /// The lowest tag that belongs to `page` or a later one.
  std::uint64_t first_tag_of(std::uint64_t page) const;
  /// Both tags belong to one shard.
  ShardPages pages_for(std::uint32_t first_tag, std::uint32_t last_tag) const;

  ShardName name_;
  std::size_t first_segment_;
  /// How many buckets each segment's own index has.
  std::vector<std::uint32_t> buckets_;
  std::uint64_t pages_in_shard_ = 0;
};

/// Makes one shard, from the indices of its segments or from smaller combined indices. They must be
/// added in order, and cover each segment once.
class ShardBuilder {
 public:
  /// `index` must outlive this.
  ShardBuilder(const CombinedIndex& index, std::uint32_t shard);

  /// Adds the next segment, given a trace of each of its records.
  void add_segment(std::span<const UuidTrace> traces);
  /// What to read of `part`, which has no more shards than the index that is being built.
  ShardPages pages_needed_of(const CombinedIndex& part) const;
  /// Adds the next segments, given what was read for `pages_needed_of(part)`. What comes of a page
  /// that is unsound or incomplete is marked incomplete.
  void add_part(const CombinedIndex& part, std::string_view bytes);

  std::string finish() &&;

 private:
  /// Where the page for `tag` starts in the file.
  std::size_t position_of(std::uint32_t tag) const;
  /// Ignores an entry of another shard.
  void add_entry(std::uint32_t tag, std::size_t segment, std::uint32_t bucket);
  void mark_incomplete(std::uint64_t first_tag, std::uint64_t last_tag);

  const CombinedIndex* index_;
  std::uint32_t shard_;
  std::uint32_t first_tag_;
  std::uint32_t last_tag_;
  std::size_t segments_added_ = 0;
  std::string file_;
};

}  // namespace tiltyard::core
