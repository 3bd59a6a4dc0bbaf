#include "core/index/catch_up.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {
namespace {

absl::StatusOr<Generations> compacted_as_of(const TableState* state) {
  const auto* entry = state == nullptr ? nullptr : find_entry(state->indices, kMemWalEntryName);
  if (entry == nullptr) return Generations();
  ASSIGN_OR_RETURN(const pb::MemWalDetails details, read_mem_wal(*entry));
  return generations_of(details.compacted_sstables());
}

bool covers_all_of(const std::vector<SegmentCoverage>& segments, const TableState& state) {
  Bitmap covered;
  for (const auto& segment : segments) {
    if (!segment.fragments) return false;
    covered |= Bitmap::of(*segment.fragments);
  }
  // Comparing the sizes first saves listing the fragments of a table that has outgrown the index.
  return state.fragments.size() > 0 && covered.size() >= state.fragments.size() &&
         covered.contains_all(state.fragments.ids());
}

Generations recorded_for(const pb::MemWalDetails& details, const std::string& name) {
  for (const auto& record : details.index_catchup()) {
    if (record.index_name() == name) return generations_of(record.caught_up_generations());
  }
  return {};
}

/// Nothing if the index has caught up with no shard at all.
std::optional<pb::IndexCatchUp> catch_up_record(const std::string& name, const SsTables& compacted,
                                                const Generations& carried,
                                                const Generations& proven) {
  pb::IndexCatchUp record;
  record.set_index_name(name);
  bool any = false;
  for (const auto& shard : compacted) {
    const std::uint64_t held =
        std::max(generation_of(carried, shard.shard_id()), generation_of(proven, shard.shard_id()));
    pb::CompactedSsTable& progress = *record.add_caught_up_generations();
    *progress.mutable_shard_id() = shard.shard_id();
    progress.set_generation(std::min(held, shard.generation()));
    any = any || progress.generation() > 0;
  }
  return any ? std::optional(std::move(record)) : std::nullopt;
}

}  // namespace

absl::StatusOr<LogicalIndices> logical_index_segments(const IndexList& indices) {
  LogicalIndices logical;
  for (const auto& segment : indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    logical[segment.name()].push_back(
        {segment.uuid().uuid(), coverage ? std::optional(coverage->values()) : std::nullopt});
  }
  for (auto& [name, segments] : logical) std::ranges::sort(segments, {}, &SegmentCoverage::uuid);
  return logical;
}

absl::Status apply_mem_wal_index_coverage(IndexList& indices, const LogicalIndices& before,
                                          const TableState* read_state, const EntryStamp& stamp) {
  pb::IndexMetadata* entry = find_entry(indices, kMemWalEntryName);
  if (entry == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const pb::MemWalDetails current, read_mem_wal(*entry));
  if (current.compacted_sstables().empty() && current.index_catchup().empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const LogicalIndices after, logical_index_segments(indices));
  ASSIGN_OR_RETURN(const Generations as_read, compacted_as_of(read_state));

  pb::MemWalDetails next = current;
  next.clear_index_catchup();
  for (const auto& [name, segments] : after) {
    const auto earlier = before.find(name);
    const bool unchanged = earlier != before.end() && earlier->second == segments;
    const bool proven = read_state != nullptr && covers_all_of(segments, *read_state);
    const auto record = catch_up_record(name, current.compacted_sstables(),
                                        unchanged ? recorded_for(current, name) : Generations(),
                                        proven ? as_read : Generations());
    if (record) *next.add_index_catchup() = *record;
  }
  if (!same(next, current)) write_mem_wal(*entry, next, stamp);
  return absl::OkStatus();
}

absl::Status withdraw_coverage_invalidated_after_build(IndexList& indices,
                                                       const std::vector<std::string>& names,
                                                       const EntryStamp& stamp) {
  pb::IndexMetadata* entry = find_entry(indices, kMemWalEntryName);
  if (entry == nullptr || names.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const pb::MemWalDetails current, read_mem_wal(*entry));

  pb::MemWalDetails next = current;
  next.clear_index_catchup();
  for (const auto& record : current.index_catchup()) {
    if (std::ranges::count(names, record.index_name()) == 0) *next.add_index_catchup() = record;
  }
  if (!same(next, current)) write_mem_wal(*entry, next, stamp);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
