#include "core/log/segment_index.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include <xxhash.h>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kUuidsInBucket = 1024;
/// A look-up consults the filter of every segment, and each false positive costs a read, so the
/// filters spend many bits on each uuid.
constexpr std::size_t kUuidsInFilterWord = 2;
constexpr std::size_t kMinFilterWords = 16;
constexpr int kBitsInFirstWord = 4;
constexpr int kScatteredBits = 12;

constexpr std::size_t kFilterWordSize = sizeof(std::uint64_t);
constexpr std::size_t kIndexChecksumSize = sizeof(std::uint32_t);
/// An entry is a uuid's tag, and its record's offset relative to the segment's first.
constexpr std::size_t kIndexEntrySize = 2 * sizeof(std::uint32_t);

std::size_t groups_of(std::size_t size, std::size_t count) { return (count + size - 1) / size; }

/// Calls `visit(position, mask)` for each word of a filter in which the key has bits, for as long
/// as it answers true.
template <class Visit>
bool visit_filter_bits(std::size_t filter_size, const UuidKey& key, const Visit& visit) {
  const std::uint64_t words = filter_size / kFilterWordSize;
  const auto position = [&](std::uint64_t state) {
    return (((state >> 32) * words) >> 32) * kFilterWordSize;
  };
  std::uint64_t state = key.seed;
  if (!visit(position(state), key.word_mask)) return false;
  for (int i = 0; i < kScatteredBits; ++i) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;  // Knuth's generator.
    if (!visit(position(state), std::uint64_t{1} << ((state >> 26) % 64))) return false;
  }
  return true;
}

void add_to_filter(std::string& filter, const UuidKey& key) {
  visit_filter_bits(filter.size(), key, [&](std::size_t position, std::uint64_t mask) {
    const std::uint64_t word = load<std::uint64_t>(filter, position) | mask;
    std::memcpy(&filter[position], &word, sizeof word);
    return true;
  });
}

void add_seek_point(pb::SegmentDirectory& directory, std::uint64_t position, std::uint64_t offset,
                    std::uint64_t version) {
  auto* point = directory.add_seek_points();
  point->set_position(position);
  point->set_offset(offset);
  point->set_version(version);
}

bool directory_fits(const pb::SegmentDirectory& directory, const SegmentName& name) {
  const auto& points = directory.seek_points();
  const auto out_of_order = [](const auto& a, const auto& b) {
    return a.position() >= b.position() || a.offset() >= b.offset();
  };
  return points.begin()->offset() == name.first &&
         std::ranges::adjacent_find(points, out_of_order) == points.end() &&
         std::is_sorted(directory.bucket_ends().begin(), directory.bucket_ends().end()) &&
         *directory.bucket_ends().rbegin() == name.end - name.first;
}

}  // namespace

UuidKey::UuidKey(std::string_view uuid) {
  const XXH128_hash_t hash = XXH3_128bits(uuid.data(), uuid.size());
  place = static_cast<std::uint32_t>(hash.high64 >> 32);
  tag = static_cast<std::uint32_t>(hash.high64);
  seed = hash.low64;
  for (int i = 0; i < kBitsInFirstWord; ++i)
    word_mask |= std::uint64_t{1} << ((seed >> (6 * i)) % 64);
}

UuidTrace UuidTrace::of(std::string_view uuid) {
  constexpr std::uint32_t kMostBuckets = std::numeric_limits<std::uint32_t>::max();
  const UuidKey key(uuid);
  return {key.tag, static_cast<std::uint32_t>(key.bucket_among(kMostBuckets)), kMostBuckets};
}

SegmentIndex::SegmentIndex(const SegmentName& name)
    : name_(name),
      records_(name.end - name.first),
      buckets_(buckets_of(name)),
      filter_size_((std::max(groups_of(kUuidsInFilterWord * buckets_, records_), kMinFilterWords) *
                    kFilterWordSize) +
                   kIndexChecksumSize),
      name_checksum_(crc32c(name.index_path())) {}

std::size_t SegmentIndex::buckets_of(const SegmentName& name) {
  return groups_of(kUuidsInBucket, name.end - name.first);
}

absl::StatusOr<std::string> SegmentIndex::build(std::span<const FrameView> frames,
                                                std::size_t seek_bytes) const {
  Builder builder(name_, seek_bytes);
  for (const FrameView& frame : frames) RETURN_IF_ERROR(builder.add(frame));
  return std::move(builder).finish();
}

SegmentIndex::Builder::Builder(const SegmentName& name, std::size_t seek_bytes)
    : layout_(name),
      seek_bytes_(seek_bytes),
      filters_(layout_.buckets_, std::string(layout_.filter_size_ - kIndexChecksumSize, '\0')),
      entries_(layout_.buckets_),
      next_offset_(name.first) {}

absl::Status SegmentIndex::Builder::add(const FrameView& frame) {
  // An index that left out a frame would let its uuids commit a second time.
  INVARIANT(frame.first_offset == next_offset_);
  pb::LogRecordKey record;
  for (std::string_view records = frame.records(); next_offset_ < frame.end_offset();
       ++next_offset_) {
    RETURN_IF_ERROR(take_record_key(records, record));
    const UuidKey key(record.uuid());
    const std::size_t bucket = layout_.bucket_of(key);
    add_to_filter(filters_[bucket], key);
    append_integer(entries_[bucket], key.tag | ((next_offset_ - layout_.name_.first) << 32));
  }
  if (position_ >= next_seek_point_) {
    add_seek_point(directory_, position_, frame.first_offset, record.version());
    next_seek_point_ = position_ + seek_bytes_;
  }
  position_ += frame.bytes.size();
  return absl::OkStatus();
}

std::string SegmentIndex::Builder::finish() && {
  INVARIANT(next_offset_ == layout_.name_.end);
  std::size_t count = 0;
  for (const std::string& bucket : entries_) {
    count += bucket.size() / kIndexEntrySize;
    directory_.add_bucket_ends(static_cast<std::uint32_t>(count));
  }
  const std::string directory = encode(directory_);
  std::string file;
  file.reserve(layout_.directory().position + directory.size() + kIndexChecksumSize);
  for (const std::string& filter : std::exchange(filters_, {}))
    layout_.append_section(file, filter);
  for (const std::string& bucket : std::exchange(entries_, {}))
    layout_.append_section(file, bucket);
  layout_.append_section(file, directory);
  return file;
}

ByteRange SegmentIndex::entries(std::size_t bucket, const pb::SegmentDirectory& directory) const {
  const auto index = static_cast<int>(bucket);
  const std::size_t before = bucket == 0 ? 0 : directory.bucket_ends(index - 1);
  return {all_filters().size + (before * kIndexEntrySize) + (bucket * kIndexChecksumSize),
          ((directory.bucket_ends(index) - before) * kIndexEntrySize) + kIndexChecksumSize};
}

ByteRange SegmentIndex::directory() const {
  // A seek point is smaller than the frame that it points to, so the segment's own size bounds that
  // of the directory.
  return {all_filters().size + (records_ * kIndexEntrySize) + (buckets_ * kIndexChecksumSize),
          name_.size + kMiB};
}

bool SegmentIndex::is_sound(ByteRange range, std::string_view bytes) const {
  if (bytes.size() < kIndexChecksumSize) return false;
  if (bytes.size() != range.size && range.position != directory().position) return false;
  const std::size_t size = range.position < all_filters().size ? filter_size_ : bytes.size();
  const std::size_t contents = size - kIndexChecksumSize;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    if (checksum_at(range.position + at, bytes.substr(at, contents)) !=
        load<std::uint32_t>(bytes, at + contents)) {
      return false;
    }
  }
  return true;
}

bool SegmentIndex::is_sound(std::string_view file) const {
  return section_of(file, all_filters()) && traces(file).size() == records_;
}

template <class Visit>
void SegmentIndex::visit_traces(std::string_view file, const Visit& visit) const {
  const auto section = section_of(file, directory());
  if (!section) return;
  const auto parsed = parse_directory(*section);
  for (std::uint32_t bucket = 0; parsed.ok() && bucket < buckets_; ++bucket) {
    const std::string_view list = section_of(file, entries(bucket, *parsed)).value_or("");
    for (std::size_t at = 0; at + kIndexEntrySize <= list.size(); at += kIndexEntrySize) {
      const auto entry = load<std::uint64_t>(list, at);
      visit(name_.first + (entry >> 32), UuidTrace{static_cast<std::uint32_t>(entry), bucket,
                                                   static_cast<std::uint32_t>(buckets_)});
    }
  }
}

std::map<std::uint64_t, UuidTrace> SegmentIndex::traces(std::string_view file) const {
  std::map<std::uint64_t, UuidTrace> traces;
  visit_traces(file, [&](std::uint64_t offset, const UuidTrace& trace) { traces[offset] = trace; });
  return traces;
}

std::optional<std::vector<UuidTrace>> SegmentIndex::all_traces(std::string_view file) const {
  std::vector<UuidTrace> traces;
  traces.reserve(file.size() / kIndexEntrySize);
  visit_traces(file,
               [&](std::uint64_t /*offset*/, const UuidTrace& trace) { traces.push_back(trace); });
  if (traces.size() != records_) return std::nullopt;
  return traces;
}

bool SegmentIndex::may_hold(std::string_view filter, const UuidKey& key) {
  return visit_filter_bits(filter.size(), key, [&](std::size_t position, std::uint64_t mask) {
    return (load<std::uint64_t>(filter, position) & mask) == mask;
  });
}

std::vector<std::uint64_t> SegmentIndex::candidates(std::string_view entries,
                                                    const UuidKey& key) const {
  std::vector<std::uint64_t> offsets;
  for (std::size_t at = 0; at + kIndexEntrySize <= entries.size(); at += kIndexEntrySize) {
    const auto entry = load<std::uint64_t>(entries, at);
    if (static_cast<std::uint32_t>(entry) == key.tag && entry >> 32 < records_) {
      offsets.push_back(name_.first + (entry >> 32));
    }
  }
  return offsets;
}

absl::StatusOr<pb::SegmentDirectory> SegmentIndex::parse_directory(std::string_view section) const {
  pb::SegmentDirectory directory;
  section.remove_suffix(kIndexChecksumSize);
  if (decode(section, directory) &&
      static_cast<std::size_t>(directory.bucket_ends_size()) == buckets_) {
    add_seek_point(directory, name_.size, name_.end, name_.last_version + 1);
    if (directory_fits(directory, name_)) return directory;
  }
  return corrupt("%s: its directory does not fit its segment", name_.index_path());
}

std::optional<std::string_view> SegmentIndex::section_of(std::string_view file,
                                                         ByteRange range) const {
  if (range.position > file.size()) return std::nullopt;
  const std::string_view section = file.substr(range.position, range.size);
  return is_sound(range, section) ? std::optional(section) : std::nullopt;
}

std::uint32_t SegmentIndex::checksum_at(std::uint64_t position, std::string_view contents) const {
  std::string place;
  append_integer(place, position);
  return crc32c(contents, crc32c(place, name_checksum_));
}

void SegmentIndex::append_section(std::string& file, std::string_view contents) const {
  const std::uint32_t checksum = checksum_at(file.size(), contents);
  file += contents;
  append_integer(file, checksum);
}

}  // namespace tiltyard::core
