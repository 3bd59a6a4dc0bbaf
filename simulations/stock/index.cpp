#include "simulations/stock/index.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/base/bytes.h"
#include "simulations/kernel/violation.h"

namespace tiltyard::sim {
namespace {

constexpr std::size_t kIndexEntrySize = sizeof(std::uint64_t) + sizeof(Value);

bool goes_by_address(const pb::IndexMetadata& segment, const Scan& scan) {
  return !scan.stable_row_ids() || segment.index_details().type_url() == kZoneMapType;
}

/// The old and the new address of each row that a group moved.
std::vector<std::pair<std::uint64_t, std::uint64_t>> moves_of(const pb::ReuseGroup& group) {
  std::map<std::uint64_t, Ids> survivors;
  std::string_view bytes = std::string_view(group.survivors()).substr(sizeof(std::uint64_t));
  while (!bytes.empty()) {
    const auto fragment = core::load<std::uint32_t>(bytes, 0);
    bytes.remove_prefix(sizeof fragment);
    survivors[fragment] = take_ids(bytes);
  }
  std::vector<std::pair<std::uint64_t, std::uint64_t>> moves;
  for (const auto& source : group.sources()) {
    for (const auto offset : survivors[source.id()])
      moves.emplace_back(source.id() << 32 | offset, 0);
  }
  std::size_t filled = 0;
  for (const auto& destination : group.destinations()) {
    for (std::uint64_t offset = 0; offset < destination.physical_rows(); ++offset) {
      require(filled < moves.size(), "indices", "a reuse record has too few survivors");
      moves[filled++].second = destination.id() << 32 | offset;
    }
  }
  return moves;
}

void follow_group(const pb::ReuseGroup& group, const Scan& scan, std::vector<Segment>& segments) {
  const auto moves = moves_of(group);
  for (Segment& segment : segments) {
    bool whole = true;
    for (const auto& source : group.sources()) {
      whole &= segment.coverage.erase(static_cast<std::uint32_t>(source.id())) > 0;
    }
    for (const auto& destination : group.destinations()) {
      if (whole) segment.coverage.insert(static_cast<std::uint32_t>(destination.id()));
    }
    if (!goes_by_address(*segment.metadata, scan)) continue;
    for (const auto& [from, to] : moves) {
      const auto entry = segment.entries.extract(from);
      if (!entry) continue;
      segment.entries[to] = entry.mapped();
      segment.redirected.insert(to);
    }
  }
}

/// Under a tagged history the segments of one index may cover a group between them. This hands all
/// that they hold of it to the first of them.
void pool_coverage(const pb::ReuseGroup& group, std::vector<Segment>& segments) {
  std::map<std::string_view, Segment*> owners;
  for (Segment& segment : segments) {
    for (const auto& source : group.sources()) {
      const auto id = static_cast<std::uint32_t>(source.id());
      if (!segment.coverage.contains(id)) continue;
      Segment& owner = *owners.try_emplace(segment.metadata->name(), &segment).first->second;
      if (&owner == &segment) continue;
      const auto is_in_source = [id](const auto& entry) { return entry.first >> 32 == id; };
      std::erase_if(owner.entries, is_in_source);
      std::ranges::copy_if(segment.entries, std::inserter(owner.entries, owner.entries.end()),
                           is_in_source);
      owner.coverage.insert(segment.coverage.extract(id));
    }
  }
}

pb::ReuseGroup as_group(const pb::ReuseTransition& transition) {
  pb::ReuseGroup group;
  *group.mutable_sources() = transition.sources();
  *group.mutable_destinations() = transition.destinations();
  group.set_survivors(transition.ordered_compaction().survivors());
  return group;
}

}  // namespace

std::uint64_t reference_to(const Row& row, const pb::IndexMetadata& segment, const Scan& scan) {
  return goes_by_address(segment, scan) ? row.address.bits() : row.row_id;
}

std::string encode_entries(const IndexEntries& entries) {
  std::string bytes;
  for (const auto& [reference, value] : entries) {
    core::append_integer(bytes, reference);
    core::append_integer(bytes, value);
  }
  return bytes;
}

bool has_tagged_history(const Scan& scan) {
  const pb::IndexMetadata* entry = scan.index_named(kReuseEntry);
  return entry != nullptr && entry->index_version() > 0;
}

pb::ReuseHistory reuse_history_of(const Scan& scan) {
  pb::ReuseHistory history;
  if (const pb::IndexMetadata* entry = scan.index_named(kReuseEntry)) {
    pb::ReuseDetails details;
    require(core::decode(entry->index_details().value(), details) &&
                core::decode(details.inline_history(), history),
            "readable", "the reuse entry of v%d does not decode", scan.number());
  }
  return history;
}

std::vector<Segment> load_segments(const Disk& disk, const Scan& scan) {
  std::vector<Segment> segments;
  for (const auto& index : scan.file.indices.indices()) {
    if (index.fields_size() == 0) continue;
    Segment& segment = segments.emplace_back(Segment{&index, decode_ids(index.fragment_bitmap())});
    const std::string* bytes = disk.find(path_of_index_file(index.uuid()));
    for (std::size_t at = 0; bytes != nullptr && at + kIndexEntrySize <= bytes->size();
         at += kIndexEntrySize) {
      segment.entries[core::load<std::uint64_t>(*bytes, at)] =
          core::load<Value>(*bytes, at + sizeof(std::uint64_t));
    }
  }
  if (segments.empty()) return segments;
  const pb::ReuseHistory history = reuse_history_of(scan);
  const auto follow = [&, is_tagged = has_tagged_history(scan)](const pb::ReuseGroup& group) {
    if (is_tagged) pool_coverage(group, segments);
    follow_group(group, scan, segments);
  };
  for (const auto& version : history.legacy_versions())
    std::ranges::for_each(version.groups(), follow);
  std::ranges::for_each(history.transitions(), follow, as_group);
  return segments;
}

}  // namespace tiltyard::sim
