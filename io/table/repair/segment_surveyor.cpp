#include "io/table/repair/segment_surveyor.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/log/lost_uuids.h"
#include "core/repair/parting.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

constexpr int kMaxSurveyListings = 16;
/// A listing that races with a commit and a cleanup can miss the latest version.
constexpr int kListingsToConfirmHead = 4;

}  // namespace

/// Lists until nothing new appears, since coordinators merge segments meanwhile. What a segment
/// held when it was read is still in the archive after that.
Task<absl::Status> SegmentSurveyor::read_all() {
  const Listing listing{.folder = core::kLogFolder};
  std::set<std::string> seen;
  std::uint64_t archive_end = 0;
  for (int listings = 0; listings < kMaxSurveyListings; ++listings) {
    CO_ASSIGN_OR_RETURN(const auto entries, co_await files_->list(listing));
    bool has_news = listings == 0;
    for (const Entry& entry : entries) {
      if (!seen.insert(entry.name).second) continue;
      absl::Status status;
      if (const auto name = core::SegmentName::parse(entry.name)) {
        status = co_await read_segment(*name, absl::OkStatus());
        // A segment that only extends the archive cannot be one that a listing missed.
        has_news = has_news || !status.ok() || name->first < archive_end;
        archive_end = std::max(archive_end, name->end);
      } else if (entry.name.ends_with(core::kLostUuidsSuffix)) {
        status = co_await read_lost_uuids(listing.folder + "/" + entry.name);
      }
      if (!status.ok() && !absl::IsNotFound(status)) co_return status;
    }
    if (!has_news) co_return absl::OkStatus();
  }
  co_return absl::AbortedError("the log's segments keep changing");
}

/// With a `known_fault`, the segment counts as damaged whatever it holds.
Task<absl::Status> SegmentSurveyor::read_segment(core::SegmentName name, absl::Status known_fault) {
  const FileCheck check = [&](std::string_view bytes) {
    return known_fault.ok() ? archive_.add_sound(name, bytes) : known_fault;
  };
  CO_ASSIGN_OR_RETURN(Examined segment, co_await examine(*files_, name.path(), check));
  const core::SegmentIndex layout(name);
  const FileCheck check_index = [&layout](std::string_view bytes) {
    return layout.is_sound(bytes) ? absl::OkStatus() : core::corrupt("it fails a checksum");
  };
  auto index = co_await examine(*files_, name.index_path(), check_index);
  if (!index.ok() && !absl::IsNotFound(index.status())) co_return index.status();

  if (!segment.fault.ok()) {
    const std::string index_bytes = index.ok() ? index->bytes : std::string();
    CO_RETURN_IF_ERROR(archive_.add_damaged(name, segment.bytes, index_bytes));
    CO_RETURN_IF_ERROR(damage_->condemn(name.path(), std::move(segment)));
    co_return index.ok() ? damage_->remove_too(name.index_path(), index_bytes) : absl::OkStatus();
  }
  if (!index.ok() || index->fault.ok()) co_return absl::OkStatus();
  segment.bytes.resize(name.size);
  CO_ASSIGN_OR_RETURN(const auto frames, core::split_segment(name, segment.bytes));
  CO_ASSIGN_OR_RETURN(std::string rebuilt, layout.build(frames, tuning_.seek_bytes));
  damage_->replacements.push_back({name.index_path(), std::move(rebuilt)});
  co_return damage_->condemn(name.index_path(), *std::move(index));
}

Task<absl::Status> SegmentSurveyor::read_lost_uuids(std::string path) {
  const FileCheck check = core::check_lost_uuids;
  CO_ASSIGN_OR_RETURN(Examined file, co_await examine(*files_, path, check));
  if (file.fault.ok()) co_return absl::OkStatus();
  std::vector<std::string> readings = core::mends_of(file.bytes);
  if (readings.empty()) {
    file.fault = core::corrupt("%s, so a uuid that an earlier repair forgot may commit again",
                               file.fault.message());
  }
  readings.push_back(file.bytes);
  for (const std::string& reading : readings)
    std::ranges::copy(core::decode_lost_uuids(reading), std::back_inserter(rescued_uuids_));
  co_return damage_->condemn(path, std::move(file));
}

/// Counts the sound segments that are `at_fault` as damaged.
Task<absl::Status> SegmentSurveyor::condemn_segments(
    std::function<bool(const core::SegmentName&)> at_fault, absl::Status fault) {
  std::vector<core::SegmentName> names;
  for (const auto& segment : archive_.sound) {
    if (at_fault(segment.first)) names.push_back(segment.first);
  }
  for (const core::SegmentName& name : names) {
    const absl::Status status = co_await read_segment(name, fault);
    if (absl::IsNotFound(status)) co_return absl::AbortedError(status.message());
    CO_RETURN_IF_ERROR(status);
  }
  co_return absl::OkStatus();
}

Task<absl::Status> SegmentSurveyor::compare_with_table(core::VersionListing latest) {
  core::PartingFinder finder(archive_, latest.version);
  while (finder.wanted() != 0) {
    const auto version = co_await read_version(*files_, latest.naming, finder.wanted(), nullptr);
    if (!version.ok() && !is_beyond_reading(version.status())) co_return version.status();
    finder.add(version.value_or(nullptr));
  }
  marker_is_lost_ = finder.marker_is_lost();
  const std::optional<core::Parting> parting = finder.parting();
  if (!parting) co_return absl::OkStatus();
  // A real frame that is disowned frees its uuids, so the head must not have been a stale one.
  for (int listings = 0; listings < kListingsToConfirmHead; ++listings) {
    CO_ASSIGN_OR_RETURN(const core::VersionListing again, co_await list_versions(*files_));
    if (again.version != latest.version) co_return absl::AbortedError("the head has moved");
  }
  const auto reaches_past = [&](const core::SegmentName& name) {
    return name.last_version >= parting->first_version;
  };
  const absl::Status fault = core::corrupt("it logs versions that the table does not have");
  CO_RETURN_IF_ERROR(co_await condemn_segments(reaches_past, fault));
  archive_.disown(*parting);
  co_return absl::OkStatus();
}

Task<absl::Status> SegmentSurveyor::condemn_forks() {
  const std::vector<OffsetRange> forks = archive_.forks();
  for (const OffsetRange fork : forks) {
    const auto shares = [fork](const core::SegmentName& name) {
      return core::overlap({name.first, name.end}, fork);
    };
    CO_RETURN_IF_ERROR(co_await condemn_segments(shares, core::forked_at(fork.first)));
  }
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<core::Segment>>> SegmentSurveyor::read_covered() {
  std::vector<core::Segment> covered;
  for (const auto& sound : archive_.sound) {
    const core::SegmentName& name = sound.first;
    const auto covers = [&name](const auto& damaged) {
      return damaged.first.first <= name.first && name.end <= damaged.first.end;
    };
    if (std::ranges::none_of(archive_.damaged, covers)) continue;
    const FileCheck check = [&name](std::string_view bytes) {
      return core::ArchiveSurvey().add_sound(name, bytes);
    };
    auto file = co_await examine(*files_, name.path(), check);
    if (absl::IsNotFound(file.status()) || (file.ok() && !file->fault.ok()))
      co_return absl::AbortedError(name.path() + " has changed");
    CO_RETURN_IF_ERROR(file.status());
    file->bytes.resize(name.size);
    covered.push_back({name, std::move(file->bytes)});
  }
  co_return covered;
}

}  // namespace tiltyard::io
