#include "io/table/archive/catalog.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::io {
namespace {

constexpr int kMaxArchiveListings = 16;
constexpr std::uint64_t kMaxLostUuidBytes = 2048 * core::kMiB;
/// Older segments may cache this fraction of `max_filter_bytes`, so that a reader which goes
/// through one need not fetch its directory for each call.
constexpr std::size_t kOlderSegmentsDivisor = 8;

/// Whether `now` holds every offset that `before` did, and has no new gap.
bool only_grew(const core::SegmentSet& before, const core::SegmentSet& now) {
  const auto starts_as_before = [&](const OffsetRange& range) {
    return range.first == 0 ||
           std::ranges::binary_search(before.ranges(), range.first, {}, &OffsetRange::first);
  };
  return now.covers(before.ranges()) && std::ranges::all_of(now.ranges(), starts_as_before);
}

}  // namespace

Catalog::Catalog(Files files, const core::ArchiveTuning& tuning)
    : files_(std::move(files)), tuning_(tuning) {}

Task<absl::Status> Catalog::refresh() {
  CO_ASSIGN_OR_RETURN(Names names, co_await list_until_stable());
  for (const std::string& name : names.lost_uuids) {
    CO_RETURN_IF_ERROR(co_await read_lost_uuids(name));
  }
  CO_ASSIGN_OR_RETURN(auto torn, co_await salvage_tail(names.segments));
  CO_RETURN_IF_ERROR(adopt(names.segments, std::move(names.shards)));
  indices_ = std::move(names.indices);
  torn_ = std::move(torn);
  for (const Torn& found : torn_) {
    if (found.salvage) file(found.salvage->name).set_torn_file(found.file.path());
  }
  co_return absl::OkStatus();
}

absl::Status Catalog::replace(const std::vector<core::SegmentName>& removed,
                              const core::SegmentName& added) {
  std::vector<core::SegmentName> kept = names();
  std::erase_if(kept, [&](const auto& name) { return std::ranges::count(removed, name) > 0; });
  kept.push_back(added);
  if (added.end >= known_whole_.end) known_whole_ = added;
  return adopt(kept, combined_.listed());
}

void Catalog::add_shard(const core::ShardName& name) {
  std::set<core::ShardName> shards = combined_.listed();
  shards.insert(name);
  combined_ = core::CombinedIndexSet(set_, std::move(shards));
}

std::vector<core::SegmentName> Catalog::names() const {
  std::vector<core::SegmentName> names;
  names.reserve(files_by_name_.size());
  for (const auto& [name, file] : files_by_name_) names.push_back(name);
  return names;
}

std::vector<std::string> Catalog::take_stale_indices() {
  std::vector<std::string> paths;
  for (const core::SegmentName& name : std::exchange(indices_, {})) {
    if (!files_by_name_.contains(name) && set_.supersedes(name)) paths.push_back(name.index_path());
  }
  return paths;
}

void Catalog::trim() {
  if (first_kept_ == 0) return;
  const std::uint64_t older_end = set_.live()[first_kept_ - 1].end;
  std::size_t bytes = 0;
  for (const auto& [name, file] : files_by_name_) {
    if (name.end <= older_end) bytes += file.cached_bytes();
  }
  if (bytes <= tuning_.max_filter_bytes / kOlderSegmentsDivisor) return;
  for (auto& [name, file] : files_by_name_) {
    if (name.end <= older_end) file.forget_index();
  }
}

std::size_t Catalog::cached_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [name, file] : files_by_name_) bytes += file.cached_bytes();
  return bytes;
}

Task<absl::StatusOr<Catalog::Names>> Catalog::list() const {
  const Listing listing{.folder = core::kLogFolder};
  CO_ASSIGN_OR_RETURN(const auto entries, co_await files_.list(listing));
  Names names;
  for (const Entry& entry : entries) {
    if (const auto name = core::SegmentName::parse(entry.name)) names.segments.push_back(*name);
    if (const auto name = core::SegmentName::parse_index(entry.name))
      names.indices.push_back(*name);
    if (const auto name = core::ShardName::parse(entry.name)) names.shards.insert(*name);
    if (entry.name.ends_with(core::kLostUuidsSuffix)) names.lost_uuids.push_back(entry.name);
  }
  co_return names;
}

/// A listing that runs beside a merge can miss both the new segment and the old ones, so offsets
/// count as missing only when two listings agree on it.
Task<absl::StatusOr<Catalog::Names>> Catalog::list_until_stable() const {
  std::optional<core::SegmentSet> previous;
  for (int i = 0; i < kMaxArchiveListings; ++i) {
    CO_ASSIGN_OR_RETURN(Names names, co_await list());
    CO_ASSIGN_OR_RETURN(auto listed, core::SegmentSet::of(names.segments));
    if (only_grew(set_, listed) || (previous && only_grew(*previous, listed))) co_return names;
    previous = std::move(listed);
  }
  co_return absl::UnavailableError(
      absl::StrFormat("%s: each listing lacks other segments", core::kLogFolder));
}

Task<absl::Status> Catalog::read_lost_uuids(std::string name) {
  if (lost_uuid_files_.contains(name)) co_return absl::OkStatus();
  const std::string path = absl::StrFormat("%s/%s", core::kLogFolder, name);
  CO_ASSIGN_OR_RETURN(const auto file, co_await files_.read(path, Range::whole(kMaxLostUuidBytes)));
  CO_RETURN_IF_ERROR(core::about(path, core::check_lost_uuids(file.bytes)));
  lost_uuids_.add(core::decode_lost_uuids(file.bytes));
  lost_uuid_files_.insert(std::move(name));
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<Catalog::Torn>>> Catalog::salvage_tail(
    std::vector<core::SegmentName>& names) {
  std::vector<Torn> torn;
  while (!names.empty()) {
    // Take the segment that ends last. If several do, this finds the longest, as names sort by
    // their start.
    const auto newest = std::ranges::max_element(names, {}, &core::SegmentName::end);
    const core::SegmentName name = *newest;
    if (name == known_whole_) break;
    const std::vector<std::string> paths = {name.path()};
    const auto sizes = co_await files_.measure(paths);
    // If the segment has been merged away meanwhile, it was whole.
    if (absl::IsNotFound(sizes.front().status())) break;
    CO_ASSIGN_OR_RETURN(const std::uint64_t size, sizes.front());
    if (size >= name.size) {
      known_whole_ = name;
      break;
    }
    names.erase(newest);
    CO_ASSIGN_OR_RETURN(Torn found, co_await salvage(name));
    torn.push_back(std::move(found));
  }
  for (const Torn& found : torn) {
    if (found.salvage) names.push_back(found.salvage->name);
  }
  co_return torn;
}

Task<absl::StatusOr<Catalog::Torn>> Catalog::salvage(core::SegmentName name) const {
  // Read the file twice. A checksum cannot tell bytes that were corrupted in transit from a torn
  // tail, and mistaking one for the other would discard good frames.
  const auto range = Range::from(0, name.size);
  CO_ASSIGN_OR_RETURN(const auto contents, co_await files_.read(name.path(), range));
  CO_ASSIGN_OR_RETURN(const auto again, co_await files_.read(name.path(), range));
  if (contents.bytes != again.bytes || contents.bytes.size() == name.size) {
    co_return core::corrupt("%s: it reads differently each time", name.path());
  }
  auto whole = core::salvage_segment(name, contents.bytes);
  if (!whole.ok()) co_return core::about(name.path(), whole.status());
  co_return Torn{name, *std::move(whole)};
}

absl::Status Catalog::adopt(const std::vector<core::SegmentName>& names,
                            std::set<core::ShardName> shards) {
  ASSIGN_OR_RETURN(set_, core::SegmentSet::of(names));
  combined_ = core::CombinedIndexSet(set_, std::move(shards));
  first_kept_ = set_.start_of_newest(tuning_.max_filter_bytes);
  std::map<core::SegmentName, SegmentFile> kept;
  for (const core::SegmentName& name : names) {
    auto known = files_by_name_.extract(name);
    if (known && !known.mapped().is_salvaged()) kept.insert(std::move(known));
    kept.try_emplace(name, files_, name, tuning_);
  }
  files_by_name_ = std::move(kept);
  return absl::OkStatus();
}

}  // namespace tiltyard::io
