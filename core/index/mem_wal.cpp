#include "core/index/mem_wal.h"

#include <iterator>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {

Generations generations_of(const SsTables& sstables) {
  Generations generations;
  for (const auto& sstable : sstables) {
    generations.emplace(sstable.shard_id().uuid(), sstable.generation());
  }
  return generations;
}

std::uint64_t generation_of(const Generations& generations, const pb::Uuid& shard) {
  const auto found = generations.find(shard.uuid());
  return found == generations.end() ? 0 : found->second;
}

absl::StatusOr<pb::MemWalDetails> read_mem_wal(const pb::IndexMetadata& entry) {
  pb::MemWalDetails details;
  if (!entry.has_index_details() || !decode(entry.index_details().value(), details)) {
    return corrupt("the index_details of the MemWAL entry are missing or do not decode");
  }
  return details;
}

void write_mem_wal(pb::IndexMetadata& entry, const pb::MemWalDetails& details,
                   const EntryStamp& stamp) {
  entry.mutable_index_details()->set_value(encode(details));
  entry.mutable_uuid()->set_uuid(stamp.new_uuid());
  entry.set_dataset_version(stamp.version);
}

void absorb_sstables(pb::MemWalDetails& details, const SsTables& sstables) {
  std::map<std::string, pb::CompactedSsTable*> recorded;
  for (auto& sstable : *details.mutable_compacted_sstables()) {
    recorded.emplace(sstable.shard_id().uuid(), &sstable);
  }
  for (const auto& sstable : sstables) {
    pb::CompactedSsTable*& record = recorded[sstable.shard_id().uuid()];
    if (record == nullptr) record = details.add_compacted_sstables();
    if (record->generation() <= sstable.generation()) *record = sstable;
  }
}

absl::Status record_compacted_sstables(IndexList& indices, const SsTables& sstables,
                                       const EntryStamp& stamp) {
  if (sstables.empty()) return absl::OkStatus();
  pb::IndexMetadata* entry = find_entry(indices, kMemWalEntryName);
  if (entry == nullptr) return invalid("compacted_sstables: the table has no MemWAL entry");
  if (std::ssize(generations_of(sstables)) != sstables.size()) {
    return invalid("compacted_sstables: a shard is listed twice");
  }

  ASSIGN_OR_RETURN(pb::MemWalDetails details, read_mem_wal(*entry));
  const Generations recorded = generations_of(details.compacted_sstables());
  for (const auto& sstable : sstables) {
    const auto current = recorded.find(sstable.shard_id().uuid());
    if (current != recorded.end() && current->second >= sstable.generation()) {
      return invalid("compacted_sstables: shard %s is at generation %d, so %d is no advance",
                     uuid_text(current->first), current->second, sstable.generation());
    }
  }
  absorb_sstables(details, sstables);
  write_mem_wal(*entry, details, stamp);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
