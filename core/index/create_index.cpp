#include "core/index/create_index.h"

#include <algorithm>
#include <set>
#include <string>

#include "core/base/status.h"
#include "core/index/mem_wal.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {
namespace {

absl::Status check_segment_fields(const pb::IndexMetadata& segment, const FieldTree& schema) {
  const auto& fields = segment.fields();
  const auto& carried = segment.covering_fields();
  if (fields.empty()) return invalid("it has no fields");
  for (const std::int32_t field : fields) {
    if (!schema.contains(field)) return invalid("field %d is not in the schema", field);
  }
  if (carried.size() >= fields.size() ||
      !std::equal(carried.rbegin(), carried.rend(), fields.rbegin())) {
    return invalid("its covering_fields are not a proper suffix of its fields");
  }
  const auto repeats = [&](std::int32_t field) { return std::ranges::count(fields, field) > 1; };
  if (std::ranges::any_of(carried, repeats)) return invalid("its covering_fields repeat a field");
  return absl::OkStatus();
}

absl::Status check_entry_parts(const pb::IndexMetadata& entry, const FieldTree& schema,
                               std::uint64_t next_fragment_id) {
  if (entry.uuid().uuid().size() != 16) return invalid("its uuid does not have 16 bytes");
  if (entry.name().empty()) return invalid("it has no name");
  if (!entry.fragment_bitmap().empty()) {
    const auto covered = Bitmap::parse(entry.fragment_bitmap());
    if (!covered.ok()) return invalid("its fragment_bitmap: %s", covered.status().message());
    if (!covered->all_below(next_fragment_id)) {
      return invalid("its fragment_bitmap holds an id that the table has not issued");
    }
  }
  if (is_mem_wal_entry(entry) && !read_mem_wal(entry).ok()) {
    return invalid("its index_details are missing or do not decode");
  }
  return is_system_entry(entry) ? absl::OkStatus() : check_segment_fields(entry, schema);
}

}  // namespace

absl::Status check_index_entry(const pb::IndexMetadata& entry, const FieldTree& schema,
                               std::uint64_t next_fragment_id) {
  return about(segment_label(entry), check_entry_parts(entry, schema, next_fragment_id));
}

absl::Status check_distinct_entries(const IndexList& indices) {
  std::set<std::string> uuids;
  std::set<std::string> system_names;
  for (const auto& entry : indices) {
    if (!uuids.insert(entry.uuid().uuid()).second) {
      return invalid("%s has the uuid of another entry", segment_label(entry));
    }
    if (is_system_entry(entry) && !system_names.insert(entry.name()).second) {
      return invalid("there are two %s entries", entry.name());
    }
  }
  return absl::OkStatus();
}

absl::Status check_no_overlap(const pb::IndexMetadata& segment,
                              std::span<const pb::IndexMetadata> indices, const Ledger& ledger,
                              const Bitmap& live) {
  ASSIGN_OR_RETURN(const Coverage own, coverage_of(segment));
  for (const auto& other : indices) {
    if (other.name() != segment.name() || other.uuid().uuid() == segment.uuid().uuid()) continue;
    ASSIGN_OR_RETURN(const Coverage theirs, coverage_of(other));
    if (!own || !theirs) continue;
    const Bitmap shared = live & ledger.translate(*own) & ledger.translate(*theirs);
    if (shared.empty()) continue;
    return invalid("%s and %s both cover fragments %s", segment_label(segment),
                   segment_label(other), absl::FormatStreamed(shared));
  }
  return absl::OkStatus();
}

bool replaces_reuse_entry(const pb::CreateIndex& change, const IndexList& indices) {
  const pb::IndexMetadata* current = find_reuse_entry(indices);
  const auto concerns_it = [current](const pb::IndexMetadata& entry) {
    return is_reuse_entry(entry) ||
           (current != nullptr && entry.uuid().uuid() == current->uuid().uuid());
  };
  return std::ranges::any_of(change.new_indices(), concerns_it) ||
         std::ranges::any_of(change.removed_indices(), concerns_it);
}

absl::Status create_index(IndexList& indices, const pb::CreateIndex& change) {
  std::set<std::string> replaced;
  for (const auto& entry : change.new_indices()) replaced.insert(entry.uuid().uuid());
  for (const auto& entry : change.removed_indices()) replaced.insert(entry.uuid().uuid());
  std::erase_if(indices, [&](const auto& entry) { return replaced.contains(entry.uuid().uuid()); });
  indices.insert(indices.end(), change.new_indices().begin(), change.new_indices().end());
  return check_distinct_entries(indices);
}

}  // namespace tiltyard::core
