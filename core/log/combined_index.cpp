#include "core/log/combined_index.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/bytes.h"
#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

/// A page is a count, that many entries, zeros, and a checksum.
constexpr std::size_t kPageSize = 4096;
constexpr std::size_t kPageChecksumAt = kPageSize - sizeof(std::uint32_t);
constexpr std::uint32_t kMaxPageEntries = 511;
/// With this mean, chance overfills fewer than one page in a billion.
constexpr std::uint64_t kMeanPageEntries = 384;
/// The count of a page that lacks some of its entries.
constexpr std::uint32_t kIncompletePage = 0xFFFF'FFFF;

struct PageEntry {
  std::uint32_t tag;
  std::uint16_t segment;
  /// The low bits of its bucket in that segment's index, which rule out most equal tags.
  std::uint16_t bucket;
};

constexpr std::size_t page_entry_at(std::size_t i) {
  return sizeof(std::uint32_t) + (i * sizeof(PageEntry));
}
static_assert(page_entry_at(kMaxPageEntries) == kPageChecksumAt);

template <class Value>
void put_in_page(std::string& file, std::size_t position, const Value& value) {
  std::memcpy(&file[position], &value, sizeof value);
}

std::uint32_t page_checksum(std::string path, std::uint64_t position, std::string_view page) {
  append_integer(path, position);
  return crc32c(page.substr(0, kPageChecksumAt), crc32c(path));
}

/// The page that starts `at` bytes into what was read for `pages`. Empty if it is unsound.
std::string_view sound_page(const ShardPages& pages, std::string_view bytes, std::size_t at) {
  if (bytes.size() < at + kPageSize) return {};
  const std::string_view page = bytes.substr(at, kPageSize);
  const std::uint32_t checksum = page_checksum(pages.path, pages.range.position + at, page);
  return checksum == load<std::uint32_t>(page, kPageChecksumAt) ? page : std::string_view();
}

/// The entries of a result of `sound_page`, in an index of so many segments. Nothing unless they
/// are all there.
std::optional<std::vector<PageEntry>> page_entries(std::string_view page, std::size_t segments) {
  const std::uint32_t count = page.empty() ? kIncompletePage : load<std::uint32_t>(page, 0);
  if (count > kMaxPageEntries) return std::nullopt;
  std::vector<PageEntry> entries(count);
  if (count > 0) std::memcpy(entries.data(), &page[page_entry_at(0)], count * sizeof(PageEntry));
  const auto is_stray = [segments](const PageEntry& entry) { return entry.segment >= segments; };
  if (std::ranges::any_of(entries, is_stray)) return std::nullopt;
  return entries;
}

/// The suffix includes the format's version.
std::string shard_file_name(const ShardName& name) {
  return absl::StrFormat("%020d-%020d-%016x-%d-%d.combined1", name.first, name.end,
                         name.segments_hash, name.shards, name.shard);
}

}  // namespace

std::optional<ShardName> ShardName::parse(std::string_view file_name) {
  const char* at = file_name.data();
  const char* const stop = file_name.data() + file_name.size();
  const auto take = [&](auto& field, int base) {
    at = std::from_chars(at, stop, field, base).ptr;
    if (at != stop) ++at;
  };
  ShardName name;
  take(name.first, 10);
  take(name.end, 10);
  take(name.segments_hash, 16);
  take(name.shards, 10);
  take(name.shard, 10);
  // Formatting the name again catches any field that did not parse.
  if (!std::has_single_bit(name.shards) || name.shards > CombinedIndex::kMaxShards ||
      name.shard >= name.shards || shard_file_name(name) != file_name) {
    return std::nullopt;
  }
  return name;
}

std::string ShardName::path() const {
  return absl::StrFormat("%s/%s", kLogFolder, shard_file_name(*this));
}

CombinedIndex::CombinedIndex(std::span<const SegmentName> live, std::size_t first_segment,
                             std::size_t end_segment, std::uint32_t shards)
    : first_segment_(first_segment) {
  INVARIANT(first_segment < end_segment && end_segment <= live.size());
  INVARIANT(end_segment - first_segment <= kMaxSegments);
  INVARIANT(std::has_single_bit(shards) && shards <= kMaxShards);
  const auto segments = live.subspan(first_segment, end_segment - first_segment);
  std::string paths;
  std::uint64_t records = 0;
  buckets_.reserve(segments.size());
  for (const SegmentName& segment : segments) {
    paths += segment.path();
    records += segment.end - segment.first;
    buckets_.push_back(static_cast<std::uint32_t>(SegmentIndex::buckets_of(segment)));
  }
  name_ = {segments.front().first, segments.back().end, hash64(paths), shards};
  pages_in_shard_ = 1 + (records / (shards * kMeanPageEntries));
}

ShardName CombinedIndex::shard_name(std::uint32_t shard) const {
  ShardName name = name_;
  name.shard = shard;
  return name;
}

std::optional<std::vector<std::size_t>> CombinedIndex::segments_for(const UuidKey& key,
                                                                    std::string_view page) const {
  const auto entries = page_entries(sound_page(page_for(key), page, 0), buckets_.size());
  if (!entries) return std::nullopt;
  std::vector<std::size_t> segments;
  for (const auto& [tag, segment, bucket] : *entries) {
    if (tag == key.tag && bucket == static_cast<std::uint16_t>(key.bucket_among(buckets_[segment])))
      segments.push_back(first_segment_ + segment);
  }
  return segments;
}

bool CombinedIndex::is_sound(const ShardPages& pages, std::string_view bytes) {
  for (std::size_t at = 0; at < pages.range.size; at += kPageSize) {
    if (sound_page(pages, bytes, at).empty()) return false;
  }
  return true;
}

std::uint64_t CombinedIndex::page_of(std::uint32_t tag) const {
  return (tag * pages_in_shard_ * shards()) >> 32;
}

std::uint64_t CombinedIndex::first_tag_of(std::uint64_t page) const {
  const std::uint64_t pages = pages_in_shard_ * shards();
  return ((page << 32) + pages - 1) / pages;
}

ShardPages CombinedIndex::pages_for(std::uint32_t first_tag, std::uint32_t last_tag) const {
  const std::uint64_t first = page_of(first_tag);
  const std::uint64_t last = page_of(last_tag);
  INVARIANT(first / pages_in_shard_ == last / pages_in_shard_);
  return {shard_name(static_cast<std::uint32_t>(first / pages_in_shard_)).path(),
          {(first % pages_in_shard_) * kPageSize, (last - first + 1) * kPageSize}};
}

ShardBuilder::ShardBuilder(const CombinedIndex& index, std::uint32_t shard)
    : index_(&index),
      shard_(shard),
      first_tag_(static_cast<std::uint32_t>(index.first_tag_of(shard * index.pages_in_shard_))),
      last_tag_(
          static_cast<std::uint32_t>(index.first_tag_of((shard + 1) * index.pages_in_shard_) - 1)),
      file_(index.pages_in_shard_ * kPageSize, '\0') {
  INVARIANT(shard < index.shards());
}

void ShardBuilder::add_segment(std::span<const UuidTrace> traces) {
  INVARIANT(!traces.empty() && traces.front().buckets == index_->buckets_.at(segments_added_));
  for (const UuidTrace& trace : traces) add_entry(trace.tag, segments_added_, trace.bucket);
  ++segments_added_;
}

ShardPages ShardBuilder::pages_needed_of(const CombinedIndex& part) const {
  return part.pages_for(first_tag_, last_tag_);
}

void ShardBuilder::add_part(const CombinedIndex& part, std::string_view bytes) {
  INVARIANT(part.first_segment() == index_->first_segment() + segments_added_);
  const ShardPages pages = pages_needed_of(part);
  std::uint64_t page = part.page_of(first_tag_);
  for (std::size_t at = 0; at < pages.range.size; at += kPageSize, ++page) {
    const auto entries = page_entries(sound_page(pages, bytes, at), part.buckets_.size());
    if (!entries) {
      mark_incomplete(part.first_tag_of(page), part.first_tag_of(page + 1) - 1);
      continue;
    }
    for (const auto& [tag, segment, bucket] : *entries)
      add_entry(tag, segments_added_ + segment, bucket);
  }
  segments_added_ += part.buckets_.size();
}

std::string ShardBuilder::finish() && {
  // An index that left out a segment would let its uuids commit a second time.
  INVARIANT(segments_added_ == index_->buckets_.size());
  const std::string path = index_->shard_name(shard_).path();
  for (std::size_t at = 0; at < file_.size(); at += kPageSize) {
    const std::uint32_t checksum = page_checksum(path, at, std::string_view(file_).substr(at));
    put_in_page(file_, at + kPageChecksumAt, checksum);
  }
  return std::move(file_);
}

std::size_t ShardBuilder::position_of(std::uint32_t tag) const {
  return (index_->page_of(tag) - (shard_ * index_->pages_in_shard_)) * kPageSize;
}

void ShardBuilder::add_entry(std::uint32_t tag, std::size_t segment, std::uint32_t bucket) {
  if (tag < first_tag_ || tag > last_tag_) return;
  const std::size_t page = position_of(tag);
  const auto count = load<std::uint32_t>(file_, page);
  if (count >= kMaxPageEntries) {
    put_in_page(file_, page, kIncompletePage);
    return;
  }
  const PageEntry entry{tag, static_cast<std::uint16_t>(segment),
                        static_cast<std::uint16_t>(bucket)};
  put_in_page(file_, page + page_entry_at(count), entry);
  put_in_page(file_, page, count + 1);
}

void ShardBuilder::mark_incomplete(std::uint64_t first_tag, std::uint64_t last_tag) {
  const auto page_near = [this](std::uint64_t tag) {
    return position_of(
        static_cast<std::uint32_t>(std::clamp<std::uint64_t>(tag, first_tag_, last_tag_)));
  };
  for (std::size_t page = page_near(first_tag); page <= page_near(last_tag); page += kPageSize)
    put_in_page(file_, page, kIncompletePage);
}

}  // namespace tiltyard::core
