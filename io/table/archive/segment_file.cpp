#include "io/table/archive/segment_file.h"

#include <algorithm>
#include <string_view>

#include "core/base/invariant.h"
#include "core/base/status.h"

namespace tiltyard::io {
namespace {

/// Returns the index of the last seek point whose `field` is at most `value`, or else of the first.
/// It never returns the final point, which marks the end of the segment.
int seek_point_for(const pb::SegmentDirectory& directory,
                   std::uint64_t (pb::SegmentDirectory::SeekPoint::*field)() const,
                   std::uint64_t value) {
  const auto& points = directory.seek_points();
  const auto after = std::partition_point(points.begin() + 1, points.end() - 1,
                                          [&](const auto& at) { return (at.*field)() <= value; });
  return static_cast<int>(after - points.begin()) - 1;
}

}  // namespace

SegmentFile::SegmentFile(Files files, const core::SegmentName& name,
                         const core::ArchiveTuning& tuning)
    : files_(std::move(files)), name_(name), path_(name.path()), tuning_(tuning), index_(name) {}

void SegmentFile::adopt_index(std::string_view index, bool keep_filters) {
  if (!is_small()) index = index.substr(0, keep_filters ? index_.all_filters().size : 0);
  std::string(index).swap(cached_index_);
}

const std::string* SegmentFile::index_to_save() const {
  return !is_small() && cached_index_.size() > index_.all_filters().size ? &cached_index_ : nullptr;
}

std::size_t SegmentFile::cached_bytes() const {
  return cached_index_.size() +
         (directory_.seek_points_size() * sizeof(pb::SegmentDirectory::SeekPoint));
}

void SegmentFile::forget_index() {
  std::string().swap(cached_index_);
  pb::SegmentDirectory().Swap(&directory_);
}

Task<absl::StatusOr<FrameBlock>> SegmentFile::read_whole() const {
  const auto range = Range::from(0, name_.size);
  CO_ASSIGN_OR_RETURN(auto contents, co_await files_.read(path_, range));
  auto bytes = std::make_unique<std::string>(std::move(contents.bytes));
  auto frames = core::split_segment(name_, *bytes);
  if (!frames.ok()) co_return core::about(path_, frames.status());
  co_return FrameBlock{std::move(bytes), *std::move(frames)};
}

Task<absl::StatusOr<FrameBlock>> SegmentFile::read(std::uint64_t first, std::uint64_t last,
                                                   std::size_t min_bytes) {
  if (is_small()) co_return co_await read_whole();
  CO_RETURN_IF_ERROR(co_await load_directory());
  const auto& points = directory_.seek_points();
  const int from = seek_point_for(directory_, &pb::SegmentDirectory::SeekPoint::offset, first);
  int to = seek_point_for(directory_, &pb::SegmentDirectory::SeekPoint::offset, last) + 1;
  while (to + 1 < points.size() && points[to].position() - points[from].position() < min_bytes)
    ++to;
  co_return co_await read_between(from, to);
}

Task<absl::StatusOr<FrameBlock>> SegmentFile::read_near_version(std::uint64_t version) {
  if (is_small()) co_return co_await read_whole();
  CO_RETURN_IF_ERROR(co_await load_directory());
  const int first = seek_point_for(directory_, &pb::SegmentDirectory::SeekPoint::version, version);
  co_return co_await read_between(first, first + 1);
}

Task<absl::StatusOr<FrameBlock>> SegmentFile::read_between(int first, int end) const {
  const auto& from = directory_.seek_points(first);
  const auto& to = directory_.seek_points(end);
  const auto range = Range::from(from.position(), to.position() - from.position());
  CO_ASSIGN_OR_RETURN(auto contents, co_await files_.read(path_, range));
  auto bytes = std::make_unique<std::string>(std::move(contents.bytes));
  auto frames = core::split_frames(*bytes, from.position(), {from.offset(), to.offset()});
  if (!frames.ok()) co_return core::about(path_, frames.status());
  co_return FrameBlock{std::move(bytes), *std::move(frames)};
}

Task<absl::StatusOr<std::optional<std::vector<std::size_t>>>> SegmentFile::probe_filters(
    std::span<const core::UuidKey> keys, std::span<const std::size_t> positions,
    bool keep_filters) {
  if (cached_index_.empty() && is_small()) {
    CO_RETURN_IF_ERROR(co_await rebuild_index());
  }
  if (!cached_index_.empty()) co_return probe_cached_filters(keys, positions);

  const auto bucket_at = [&](std::size_t position) { return index_.bucket_of(keys[position]); };
  const auto ends = std::ranges::minmax(positions, {}, bucket_at);
  const core::ByteRange range = keep_filters
                                    ? index_.all_filters()
                                    : index_.filters(bucket_at(ends.min), bucket_at(ends.max));
  CO_ASSIGN_OR_RETURN(auto filters, co_await try_section(range));
  if (!filters) co_return std::nullopt;
  std::vector<std::size_t> passed = probe(*filters, range.position, keys, positions);
  if (keep_filters) cached_index_ = *std::move(filters);
  co_return passed;
}

std::vector<std::size_t> SegmentFile::probe_cached_filters(
    std::span<const core::UuidKey> keys, std::span<const std::size_t> positions) const {
  INVARIANT(!cached_index_.empty());
  return probe(cached_index_, 0, keys, positions);
}

std::vector<std::size_t> SegmentFile::probe(std::string_view filters, std::uint64_t start,
                                            std::span<const core::UuidKey> keys,
                                            std::span<const std::size_t> positions) const {
  std::vector<std::size_t> passed;
  for (const std::size_t i : positions) {
    const auto [position, size] = index_.filter(index_.bucket_of(keys[i]));
    if (core::SegmentIndex::may_hold(filters.substr(position - start, size), keys[i]))
      passed.push_back(i);
  }
  return passed;
}

Task<absl::Status> SegmentFile::rebuild_index() {
  CO_ASSIGN_OR_RETURN(const FrameBlock block, co_await read_whole());
  auto index = index_.build(block.frames, tuning_.seek_bytes);
  if (!index.ok()) co_return core::about(path_, index.status());
  cached_index_ = *std::move(index);
  co_return absl::OkStatus();
}

Task<absl::StatusOr<UuidCandidates>> SegmentFile::candidates(std::span<const core::UuidKey> keys,
                                                             std::vector<std::size_t> positions) {
  CO_RETURN_IF_ERROR(co_await load_directory());
  std::map<std::size_t, std::vector<std::size_t>> by_bucket;
  for (const std::size_t i : positions) by_bucket[index_.bucket_of(keys[i])].push_back(i);
  UuidCandidates candidates;
  for (const auto& bucket : by_bucket) {
    const core::ByteRange range = index_.entries(bucket.first, directory_);
    CO_ASSIGN_OR_RETURN(const std::string entries, co_await section(range));
    for (const std::size_t i : bucket.second) {
      for (const auto offset : index_.candidates(entries, keys[i])) candidates.emplace(offset, i);
    }
  }
  co_return candidates;
}

Task<absl::StatusOr<std::vector<core::UuidTrace>>> SegmentFile::traces() {
  const core::ByteRange directory = index_.directory();
  const auto whole = Range::from(0, directory.position + directory.size);
  const auto stored = co_await files_.read(name_.index_path(), whole);
  if (!stored.ok() && !absl::IsNotFound(stored.status())) co_return stored.status();
  std::optional<std::vector<core::UuidTrace>> all;
  if (stored.ok()) all = index_.all_traces(stored->bytes);
  if (!all) {
    CO_RETURN_IF_ERROR(co_await rebuild_index());
    all = index_.all_traces(cached_index_);
  }
  INVARIANT(all.has_value());
  co_return *std::move(all);
}

Task<absl::StatusOr<std::optional<std::string>>> SegmentFile::try_section(
    core::ByteRange range) const {
  if (range.position < cached_index_.size())
    co_return cached_index_.substr(range.position, range.size);
  const auto wanted = Range::from(range.position, range.size);
  auto contents = co_await files_.read(name_.index_path(), wanted);
  if (absl::IsNotFound(contents.status())) co_return std::nullopt;
  if (!contents.ok()) co_return contents.status();
  if (!index_.is_sound(range, contents->bytes)) co_return std::nullopt;
  co_return std::move(contents->bytes);
}

Task<absl::StatusOr<std::string>> SegmentFile::section(core::ByteRange range) {
  CO_ASSIGN_OR_RETURN(auto bytes, co_await try_section(range));
  if (bytes) co_return *std::move(bytes);
  CO_RETURN_IF_ERROR(co_await rebuild_index());
  co_return cached_index_.substr(range.position, range.size);
}

Task<absl::Status> SegmentFile::load_directory() {
  if (!directory_.seek_points().empty()) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(const std::string bytes, co_await section(index_.directory()));
  CO_ASSIGN_OR_RETURN(directory_, index_.parse_directory(bytes));
  co_return absl::OkStatus();
}

}  // namespace tiltyard::io
