// A segment's index: which uuids it holds, and where to start reading for an offset or a version.
//
// Uuids are hashed into buckets of about a thousand. The file has a Bloom filter for each bucket,
// then each bucket's entries, then a directory. Each of these sections ends in a checksum that also
// covers the segment's name and the section's position, so that any one can be read and trusted
// alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/segment.h"
#include "tiltyard/log_index.pb.h"

namespace tiltyard::core {

struct ByteRange {
  std::uint64_t position = 0;
  std::uint64_t size = 0;
};

/// A uuid's hash, worked out once for all segments.
struct UuidKey {
  explicit UuidKey(std::string_view uuid);

  std::size_t bucket_among(std::size_t buckets) const {
    return (std::uint64_t{place} * buckets) >> 32;
  }

  /// `place` chooses the bucket, and `tag` tells the bucket's entries apart.
  std::uint32_t place;
  std::uint32_t tag;
  /// `word_mask` gives several filter bits within one word, so that one load rules out most absent
  /// uuids. `seed` chooses that word, and the further bits that are scattered over the filter.
  std::uint64_t word_mask = 0;
  std::uint64_t seed;
};

/// As much of a uuid's hash as an index holds: its tag, and which of so many buckets it is in.
struct UuidTrace {
  /// The most exact trace that a uuid has.
  static UuidTrace of(std::string_view uuid);

  std::uint32_t tag = 0;
  std::uint32_t bucket = 0;
  std::uint32_t buckets = 0;
};

/// The layout of an index, which follows from the segment's name.
class SegmentIndex {
 public:
  class Builder;

  explicit SegmentIndex(const SegmentName& name);

  static std::size_t buckets_of(const SegmentName& name);

  /// The whole file, for the segment's `frames`.
  absl::StatusOr<std::string> build(std::span<const FrameView> frames,
                                    std::size_t seek_bytes) const;

  std::size_t bucket_of(const UuidKey& key) const { return key.bucket_among(buckets_); }
  ByteRange all_filters() const { return {0, buckets_ * filter_size_}; }
  ByteRange filter(std::size_t bucket) const { return filters(bucket, bucket); }
  ByteRange filters(std::size_t first_bucket, std::size_t last_bucket) const {
    return {first_bucket * filter_size_, (last_bucket - first_bucket + 1) * filter_size_};
  }
  ByteRange entries(std::size_t bucket, const pb::SegmentDirectory& directory) const;
  /// It runs to the end of the file, so its size is only an upper bound.
  ByteRange directory() const;

  /// Whether `bytes`, read for `range`, are one sound section, or a run of sound filters.
  bool is_sound(ByteRange range, std::string_view bytes) const;

  /// Whether every section of a whole file is sound.
  bool is_sound(std::string_view file) const;
  /// The traces in the sound sections of a whole file, by offset.
  std::map<std::uint64_t, UuidTrace> traces(std::string_view file) const;
  /// The trace of each record, in no order, from a whole file. Nothing if any is unsound.
  std::optional<std::vector<UuidTrace>> all_traces(std::string_view file) const;

  // The functions below require sections that have passed `is_sound`.

  /// Whether the bucket may hold the key. About one absent uuid in two million is a false positive.
  static bool may_hold(std::string_view filter, const UuidKey& key);
  /// The offsets of the records that may have the key, in order.
  std::vector<std::uint64_t> candidates(std::string_view entries, const UuidKey& key) const;
  /// Adds a last seek point to those stored, which marks the end of the segment.
  absl::StatusOr<pb::SegmentDirectory> parse_directory(std::string_view section) const;

 private:
  /// Calls `visit(offset, trace)` for each entry in the sound sections of a whole file.
  template <class Visit>
  void visit_traces(std::string_view file, const Visit& visit) const;
  /// Nothing if that section of the whole `file` is missing or unsound.
  std::optional<std::string_view> section_of(std::string_view file, ByteRange range) const;
  std::uint32_t checksum_at(std::uint64_t position, std::string_view contents) const;
  void append_section(std::string& file, std::string_view contents) const;

  SegmentName name_;
  std::size_t records_;
  std::size_t buckets_;
  /// The size of one bucket's filter, including its checksum.
  std::size_t filter_size_;
  std::uint32_t name_checksum_;
};

/// Does what `SegmentIndex::build` does, from a few frames at a time.
class SegmentIndex::Builder {
 public:
  Builder(const SegmentName& name, std::size_t seek_bytes);

  /// Each frame of the segment must be added once, in order. After an error it is of no more use.
  absl::Status add(const FrameView& frame);
  std::string finish() &&;

 private:
  SegmentIndex layout_;
  std::size_t seek_bytes_;
  /// Both by bucket.
  std::vector<std::string> filters_;
  std::vector<std::string> entries_;
  pb::SegmentDirectory directory_;
  std::uint64_t next_offset_;
  std::uint64_t position_ = kSegmentHeader.size();
  std::uint64_t next_seek_point_ = 0;
};

}  // namespace tiltyard::core
