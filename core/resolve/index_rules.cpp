#include "core/resolve/index_rules.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/uuid.h"
#include "core/index/deferral.h"
#include "core/index/mem_wal.h"
#include "core/index/rewritten_fields.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

using IndexEntries = google::protobuf::RepeatedPtrField<pb::IndexMetadata>;

const IndexEntries& entries_added(const Change& change) {
  return change.transaction.create_index().new_indices();
}

const IndexEntries& entries_removed(const Change& change) {
  return change.transaction.create_index().removed_indices();
}

bool adds_entry(const Change& change, std::string_view name) {
  return find_entry(entries_added(change), name) != nullptr;
}

bool removes_entry(const Change& change, std::string_view name) {
  return find_entry(entries_removed(change), name) != nullptr;
}

bool removes_uuid(const Change& change, const pb::Uuid& uuid) {
  return std::ranges::any_of(entries_removed(change),
                             [&](const auto& entry) { return entry.uuid().uuid() == uuid.uuid(); });
}

/// Whether the change is Lance's cleanup of the reuse history, which swaps the reuse entry for a
/// shorter one and does nothing else.
bool is_reuse_cleanup(const Change& change) {
  return entries_added(change).size() == 1 && entries_removed(change).size() == 1 &&
         adds_entry(change, kReuseEntryName);
}

/// The first refusal that `judge` gives a segment that `change` adds. A bitmap that does not parse
/// counts as unknown.
template <class Judge>
Verdict judge_added_segments(const Change& change, const Judge& judge) {
  for (const auto& segment : entries_added(change)) {
    if (is_system_entry(segment)) continue;
    Verdict verdict = judge(segment, coverage_of(segment).value_or(Coverage()));
    if (verdict.refuses()) return verdict;
  }
  return {};
}

SsTables sstables_of(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  if (transaction.has_update()) return transaction.update().compacted_sstables();
  if (const auto* entry = find_entry(entries_added(change), kMemWalEntryName)) {
    return read_mem_wal(*entry).value_or(pb::MemWalDetails()).compacted_sstables();
  }
  return transaction.update_mem_wal_state().compacted_sstables();
}

bool replaces_field_of(const Change& replacement, const pb::IndexMetadata& segment,
                       const TableState& head) {
  const FieldTree schema(head.header.fields());
  return std::ranges::any_of(replacement.transaction.data_replacement().replacements(),
                             [&](const pb::DataReplacement::Group& group) {
                               return has_any_field(segment,
                                                    fields_held_by(group.new_file(), schema));
                             });
}

Verdict indexed_fields_survive_merge(const Race& race) {
  const FieldTree merged(race.theirs.transaction.merge().schema());
  const FieldTree read((race.mine.read_state ? *race.mine.read_state : race.head).header.fields());
  return judge_added_segments(race.mine, [&](const pb::IndexMetadata& segment, const Coverage&) {
    for (const std::int32_t id : segment.fields()) {
      const pb::Field* was = read.find(id);
      const pb::Field* is = merged.find(id);
      if (is == nullptr || (was != nullptr && was->logical_type() != is->logical_type())) {
        return Verdict::retry(absl::StrFormat("dropped or retyped field %d", id));
      }
    }
    return Verdict();
  });
}

/// Why a new segment cannot land over a group that it covers some of, given the reuse entry.
std::optional<std::string> why_not_over_group(const pb::IndexMetadata& segment,
                                              const Bitmap& covered, const pb::RewriteGroup& group,
                                              const pb::IndexMetadata* entry,
                                              const TableState& head) {
  constexpr const char* kUnrecorded = "no reuse record says where the rows went";
  if (entry == nullptr) return kUnrecorded;
  if (kind_of(segment) == IndexKind::kNGram) return kCannotFollowRows;
  if (!is_tagged_entry(*entry)) return why_not_follow_record(segment, covered, group, head.header);
  const Coverage recorded = coverage_of(*entry).value_or(Bitmap());
  if (recorded && !recorded->contains_all(fragment_ids(group.old_fragments()))) return kUnrecorded;
  return std::nullopt;
}

}  // namespace

Verdict shards_advance(const Race& race) {
  const Generations theirs = generations_of(sstables_of(race.theirs));
  for (const auto& sstable : sstables_of(race.mine)) {
    const auto shard = theirs.find(sstable.shard_id().uuid());
    if (shard == theirs.end()) continue;
    const std::string reason = absl::StrFormat("took MemWAL shard %s to generation %d",
                                               uuid_text(shard->first), shard->second);
    return shard->second >= sstable.generation() ? Verdict::incompatible(reason)
                                                 : Verdict::retry(reason);
  }
  return {};
}

Verdict index_over_new_values(const Race& race) {
  if (race.theirs.transaction.has_merge()) {
    if (adds_entry(race.mine, kMemWalEntryName)) return Verdict::retry("changed the schema");
    return indexed_fields_survive_merge(race);
  }
  // These cases do not conflict. Instead the builder withdraws the rewritten fragments from the new
  // index's coverage.
  if (!race.theirs.transaction.has_data_replacement() || has_tagged_entry(race.head.indices)) {
    return {};
  }
  return judge_added_segments(race.mine, [&](const pb::IndexMetadata& segment, const Coverage&) {
    if (!replaces_field_of(race.theirs, segment, race.head)) return Verdict();
    return Verdict::retry("replaced a column of " + segment_label(segment), race.theirs.touched());
  });
}

Verdict index_over_index(const Race& race) {
  const auto clash = [](const std::string& name) {
    return Verdict::retry(absl::StrFormat("changed index \"%s\"", name));
  };
  for (const auto& [one, other] :
       {std::pair(&race.mine, &race.theirs), std::pair(&race.theirs, &race.mine)}) {
    for (const auto& entry : entries_added(*one)) {
      const std::string& name = entry.name();
      const bool extends_what_goes = !removes_entry(*one, name) && removes_entry(*other, name);
      if (adds_entry(*other, name) || extends_what_goes) return clash(name);
    }
    for (const auto& entry : entries_removed(*one)) {
      if (removes_uuid(*other, entry.uuid()) && adds_entry(*one, entry.name())) {
        return clash(entry.name());
      }
    }
  }
  return {};
}

Verdict index_over_rewrite(const Race& race) {
  const pb::Rewrite& rewrite = race.theirs.transaction.rewrite();
  const auto& published = race.theirs.reuse_entry;
  // If the Rewrite published no entry, the head's may or may not record it. This rule assumes that
  // it may. The builder reads the history, and refuses the index if it does not.
  const pb::IndexMetadata* entry = published ? &*published : find_reuse_entry(race.head.indices);

  const bool touches_entry =
      adds_entry(race.mine, kReuseEntryName) || removes_entry(race.mine, kReuseEntryName);
  if (touches_entry && published && !is_reuse_cleanup(race.mine)) {
    return Verdict::incompatible("extended the reuse history");
  }
  for (const auto& remapped : rewrite.rewritten_indices()) {
    if (removes_uuid(race.mine, remapped.old_id())) {
      return Verdict::retry("remapped segment " + uuid_text(remapped.old_id().uuid()));
    }
  }
  return judge_added_segments(race.mine, [&](const auto& segment, const Coverage& coverage) {
    if (!coverage) return Verdict::retry("moved rows that " + segment_label(segment) + " may hold");
    for (const auto& group : rewrite.groups()) {
      const Bitmap held = *coverage & fragment_ids(group.old_fragments());
      if (held.empty()) continue;
      if (const auto why = why_not_over_group(segment, *coverage, group, entry, race.head)) {
        return Verdict::retry("rewrote fragments of " + segment_label(segment) + ": " + *why, held);
      }
    }
    return Verdict();
  });
}

Verdict merge_over_index(const Race& race) {
  return adds_entry(race.theirs, kMemWalEntryName) ? Verdict::retry("added the MemWAL") : Verdict();
}

Verdict index_over_mem_wal(const Race& race) {
  if (adds_entry(race.mine, kMemWalEntryName)) return {};
  return Verdict::incompatible("advanced the MemWAL");
}

Verdict rewrite_over_index(const Race& race) {
  if (adds_entry(race.theirs, kReuseEntryName)) {
    return is_reuse_cleanup(race.theirs) ? Verdict() : Verdict::incompatible("added a reuse entry");
  }
  const bool defers_remapping = race.mine.reuse_entry.has_value();
  return judge_added_segments(race.theirs, [&](const auto& segment, const Coverage& coverage) {
    const std::string reason = "added " + segment_label(segment);
    if (!coverage) return Verdict::retry(reason + ", whose coverage is unknown");
    for (const auto& group : race.mine.transaction.rewrite().groups()) {
      const Bitmap old_ids = fragment_ids(group.old_fragments());
      if (!coverage->intersects(old_ids)) continue;
      if (defers_remapping && coverage->contains_all(old_ids)) continue;
      return Verdict::retry(reason + " on fragments being rewritten", *coverage & old_ids);
    }
    return Verdict();
  });
}

Verdict rewrite_over_rewrite(const Race& race) {
  const auto& mine = race.mine.reuse_entry;
  const auto& theirs = race.theirs.reuse_entry;
  const bool tagged = mine && is_tagged_entry(*mine);

  Bitmap needed = race.mine.touched();
  if (tagged) {
    for (const auto& group : race.mine.transaction.rewrite().groups()) {
      needed |= fragment_ids(group.new_fragments());
    }
  }
  if (const Bitmap shared = needed & race.theirs.touched(); !shared.empty()) {
    const std::string reason =
        absl::StrFormat("rewrote fragments %s", absl::FormatStreamed(shared));
    return tagged ? Verdict::incompatible(reason, shared) : Verdict::retry(reason, shared);
  }
  if (mine && !tagged && theirs && !is_tagged_entry(*theirs)) {
    return Verdict::retry("replaced the reuse entry");
  }
  return {};
}

Verdict replacement_over_index(const Race& race) {
  return judge_added_segments(race.theirs, [&](const pb::IndexMetadata& segment, const Coverage&) {
    if (!replaces_field_of(race.mine, segment, race.head)) return Verdict();
    return Verdict::retry("added " + segment_label(segment) + " on a replaced column");
  });
}

}  // namespace tiltyard::core
