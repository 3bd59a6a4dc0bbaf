// The MemWAL entry: for each shard of the write-ahead log, how much has reached the table.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "core/table/table_state.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::core {

using SsTables = google::protobuf::RepeatedPtrField<pb::CompactedSsTable>;
/// By the bytes of a shard's id.
using Generations = std::map<std::string, std::uint64_t>;

/// What a system entry is marked with when a commit changes it.
struct EntryStamp {
  /// The version being made.
  std::uint64_t version = 0;
  std::function<std::string()> new_uuid;
};

Generations generations_of(const SsTables& sstables);
/// 0 for a shard that is not there.
std::uint64_t generation_of(const Generations& generations, const pb::Uuid& shard);

absl::StatusOr<pb::MemWalDetails> read_mem_wal(const pb::IndexMetadata& entry);
/// Replaces the entry's details, and gives it a new uuid and the stamp's version.
void write_mem_wal(pb::IndexMetadata& entry, const pb::MemWalDetails& details,
                   const EntryStamp& stamp);

/// Raises each shard to its generation in `sstables`, where that is higher.
void absorb_sstables(pb::MemWalDetails& details, const SsTables& sstables);

/// Records that `sstables` have been merged into the table. Refuses a shard that repeats or does
/// not advance, and a table without a MemWAL.
absl::Status record_compacted_sstables(IndexList& indices, const SsTables& sstables,
                                       const EntryStamp& stamp);

}  // namespace tiltyard::core
