#include "io/table/archive/archive.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/log/damage.h"
#include "io/table/archive/archive_writer.h"
#include "io/table/archive/combine_indices.h"
#include "io/table/archive/probe.h"

namespace tiltyard::io {
namespace {

constexpr int kMaxArchiveAttempts = 16;
constexpr int kMaxCorruptReads = 3;
/// Segments' filters are loaded whole and cached only after this many uuids have been looked up.
/// Until then each lookup reads just the filters that it needs, which is cheaper for a process that
/// commits once and exits.
constexpr std::size_t kUuidsBeforeKeepingFilters = 4;

absl::Status attempt_status(const absl::Status& status) { return status; }

template <class Value>
const absl::Status& attempt_status(const absl::StatusOr<Value>& result) {
  return result.status();
}

/// Checks the candidates whose offsets lie in `frame` against the real records, adds the matches to
/// `found`, and removes those candidates.
absl::Status match_candidates(const core::FrameView& frame, const std::vector<std::string>& uuids,
                              UuidCandidates& candidates,
                              std::vector<std::optional<LoggedRecord>>& found) {
  std::string_view records = frame.records();
  std::string_view encoded;
  std::uint64_t taken = frame.first_offset;
  while (!candidates.empty() && candidates.begin()->first < frame.end_offset()) {
    const auto [offset, position] = *candidates.begin();
    candidates.erase(candidates.begin());
    for (; taken <= offset; ++taken) {
      ASSIGN_OR_RETURN(encoded, core::take_record(records));
    }
    LoggedRecord logged{offset, frame.epoch};
    if (!core::decode(encoded, logged.record)) {
      return core::corrupt("the log's record at offset %d does not decode", offset);
    }
    if (!found[position] && logged.record.uuid() == uuids[position]) {
      found[position] = std::move(logged);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Archive::Archive(Files files, const core::ArchiveTuning& tuning, OnTrim on_trim)
    : files_(std::move(files)), tuning_(tuning), on_trim_(on_trim), catalog_(files_, tuning) {}

template <class Attempt>
auto Archive::with_retries(Attempt attempt) -> decltype(attempt()) {
  for (int attempts = 1, corrupt_reads = 0;; ++attempts) {
    auto result = co_await attempt();
    catalog_.trim();
    const absl::Status& status = attempt_status(result);
    if (absl::IsDataLoss(status) && ++corrupt_reads <= kMaxCorruptReads) continue;
    if (absl::IsDataLoss(status)) co_return core::with_remedy(status);
    if (!absl::IsNotFound(status)) co_return result;
    if (attempts >= kMaxArchiveAttempts) co_return absl::UnavailableError(status.message());
    const absl::Status listed = co_await refresh_without_loss();
    if (!listed.ok()) co_return core::with_remedy(listed);
  }
}

Task<absl::Status> Archive::refresh() {
  recent_.clear();
  return with_retries([this] { return catalog_.refresh(); });
}

Task<absl::Status> Archive::refresh_without_loss() {
  std::vector<OffsetRange> before = ranges();
  CO_RETURN_IF_ERROR(co_await catalog_.refresh());
  if (on_trim_ == OnTrim::kGoOn && !ranges().empty()) {
    const std::uint64_t start = ranges().front().first;
    std::erase_if(before, [start](const OffsetRange& range) { return range.end <= start; });
    if (!before.empty()) before.front().first = std::max(before.front().first, start);
  }
  if (catalog_.segments().covers(before)) co_return absl::OkStatus();
  co_return core::corrupt("%s: segments were removed that no other contains", core::kLogFolder);
}

std::vector<OffsetRange> Archive::ranges() const { return catalog_.segments().ranges(); }

std::uint64_t Archive::last_version() const {
  const std::vector<core::SegmentName>& live = catalog_.segments().live();
  return live.empty() ? 0 : live.back().last_version;
}

Task<absl::StatusOr<std::vector<core::FramePtr>>> Archive::read(std::uint64_t offset,
                                                                std::size_t max_bytes) {
  return with_retries([this, offset, max_bytes] { return try_read(offset, max_bytes); });
}

Task<absl::StatusOr<Archive::Frames>> Archive::try_read(std::uint64_t offset,
                                                        std::size_t max_bytes) {
  Frames frames;
  std::size_t bytes = 0;
  const auto wants_more = [&] { return frames.empty() || bytes < max_bytes; };
  while (wants_more()) {
    const core::SegmentName* name = catalog_.segments().reaching(offset);
    if (name == nullptr) break;
    // Also read the frame before `offset`. If that came from an overlapping segment, this shows
    // whether the two segments agree.
    const std::uint64_t first = offset > name->first ? offset - 1 : offset;
    CO_ASSIGN_OR_RETURN(const FrameBlock block,
                        co_await catalog_.file(*name).read(first, offset, max_bytes - bytes));
    for (const core::FrameView& view : block.frames) {
      CO_RETURN_IF_ERROR(catalog_.segments().check_agrees(view));
      if (view.end_offset() <= offset || !wants_more()) continue;
      CO_ASSIGN_OR_RETURN(auto frame, parse(view));
      frames.push_back(std::move(frame));
      bytes += view.bytes.size();
      offset = view.end_offset();
    }
  }
  co_return frames;
}

Task<absl::StatusOr<core::FramePtr>> Archive::frame_of_version(std::uint64_t version) {
  if (recent_.empty() || version < recent_.front()->version() ||
      version > recent_.back()->version()) {
    const auto attempt = [this, version] { return try_load_near_version(version); };
    CO_RETURN_IF_ERROR(co_await with_retries(attempt));
  }
  const auto found = std::ranges::find(recent_, version, &core::Frame::version);
  co_return found == recent_.end() ? nullptr : *found;
}

Task<absl::Status> Archive::try_load_near_version(std::uint64_t version) {
  const core::SegmentName* name = catalog_.segments().reaching_version(version);
  if (name == nullptr) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(const FrameBlock block,
                      co_await catalog_.file(*name).read_near_version(version));
  Frames frames;
  for (const core::FrameView& view : block.frames) {
    CO_RETURN_IF_ERROR(catalog_.segments().check_agrees(view));
    CO_ASSIGN_OR_RETURN(auto frame, parse(view));
    frames.push_back(std::move(frame));
  }
  recent_ = std::move(frames);
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<std::optional<LoggedRecord>>>> Archive::find(
    std::vector<std::string> uuids) {
  uuids_sought_ += uuids.size();
  const auto attempt = [this, &uuids] { return try_find(uuids); };
  co_return co_await with_retries(attempt);
}

Task<absl::StatusOr<Archive::Found>> Archive::try_find(const std::vector<std::string>& uuids) {
  const std::vector<core::UuidKey> keys(uuids.begin(), uuids.end());
  CO_ASSIGN_OR_RETURN(const ProbeHits hits,
                      co_await probe_segments(files_, catalog_, keys, keeps_filters()));
  Found found(uuids.size());
  // Search the oldest segment first. A uuid that was lost in a gap and committed again has two
  // records, and the first is the one to return.
  for (const auto& hit : hits) {
    SegmentFile& file = catalog_.live_file(hit.first);
    CO_ASSIGN_OR_RETURN(UuidCandidates candidates, co_await file.candidates(keys, hit.second));
    while (!candidates.empty()) {
      const std::uint64_t offset = candidates.begin()->first;
      CO_ASSIGN_OR_RETURN(const FrameBlock block, co_await file.read(offset, offset, 0));
      for (const core::FrameView& frame : block.frames) {
        CO_RETURN_IF_ERROR(catalog_.segments().check_agrees(frame));
        CO_RETURN_IF_ERROR(match_candidates(frame, uuids, candidates, found));
      }
    }
    catalog_.trim();
  }
  co_return found;
}

Task<absl::Status> Archive::add(std::vector<core::FramePtr> frames) {
  ArchiveWriter writer(files_, tuning_, catalog_, keeps_filters());
  CO_RETURN_IF_ERROR(co_await refresh());
  const auto store = [&] { return writer.store(frames); };
  CO_RETURN_IF_ERROR(co_await with_retries(store));

  absl::Status damage;
  std::vector<core::SegmentName> damaged;
  const auto merge = [&] { return writer.merge(unmergeable_, damaged); };
  while (true) {
    const absl::Status merged = co_await with_retries(merge);
    if (!absl::IsDataLoss(merged) || damaged.empty()) break;
    damage.Update(core::about("the frames are archived, but a merge failed", merged));
    unmergeable_.insert(damaged.begin(), damaged.end());
  }
  // Like a merge, what fails here is left for a later call.
  const absl::Status combined = co_await combine_indices(files_, tuning_, catalog_);
  combined.IgnoreError();
  co_await writer.tidy_indices();
  catalog_.trim();
  co_return damage;
}

absl::StatusOr<core::FramePtr> Archive::parse(const core::FrameView& frame) const {
  auto parsed = core::Frame::parse(frame.bytes);
  if (parsed.ok()) return std::make_shared<const core::Frame>(*std::move(parsed));
  // The frame was just read from a segment of the catalog.
  const core::SegmentName* segment = catalog_.segments().reaching(frame.first_offset);
  INVARIANT(segment != nullptr);
  return core::about(segment->path(), parsed.status());
}

bool Archive::keeps_filters() const { return uuids_sought_ > kUuidsBeforeKeepingFilters; }

}  // namespace tiltyard::io
