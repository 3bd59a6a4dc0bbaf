#include "core/manifest/index_rebase.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/index/deferral.h"
#include "core/index/ledger.h"
#include "core/index/mem_wal.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"
#include "core/index/withdrawal.h"

namespace tiltyard::core {
namespace {

/// Takes new index segments through the commits that the job that built them did not see, in order.
class SegmentRebase {
 public:
  SegmentRebase(Draft& draft, const Change& change, const Ledger& ledger, IndexList& segments)
      : draft_(draft),
        read_(change.read_state ? *change.read_state : draft.base()),
        schema_(read_.header.fields()),
        lineage_{has_tagged_entry(draft.indices), &ledger},
        live_(lineage_.exists ? draft.fragments().ids() : Bitmap()),
        segments_(segments) {
    for (const auto& segment : segments) {
      held_[segment.uuid().uuid()] = coverage_of(segment).value_or(Coverage()).value_or(Bitmap());
    }
  }

  /// Refuses a segment whose bitmap names fragments that were retired before its read version.
  /// Later rewrites of those rows go by their new ids, so they would not be seen to make the
  /// segment stale.
  absl::Status check_read_version() {
    if (lineage_.exists || lineage_.ledger->sources().empty()) return absl::OkStatus();
    const Bitmap retired = lineage_.ledger->sources() - read_.fragments.ids();
    for (const auto& segment : segments_) {
      ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
      if (is_system_entry(segment) || !coverage || !coverage->intersects(retired)) continue;
      return stale("%s covers fragments %s, which were rewritten before its read version",
                   segment_label(segment), absl::FormatStreamed(*coverage & retired));
    }
    return absl::OkStatus();
  }

  absl::Status rebase_over(const pb::Transaction& theirs) {
    if (!theirs.has_rewrite()) {
      return withdraw(suspected_rewrites(theirs, schema_, first_state()));
    }
    for (const auto& group : theirs.rewrite().groups()) {
      RETURN_IF_ERROR(withdraw(observed_rewrites(first_state(), group.old_fragments(), schema_)));
      if (!lineage_.exists) RETURN_IF_ERROR(follow_legacy_record(group));
      for (const auto& made : group.new_fragments()) {
        if (made.id() != 0) first_states_.emplace(made.id(), made);
      }
    }
    return absl::OkStatus();
  }

  /// Compares the draft's fragments with those that were read, and withdraws coverage from any that
  /// differ. This catches what the missed transactions did but did not declare.
  absl::Status withdraw_observed_changes() {
    FragmentMessages changed;
    draft_.fragments().for_each_differing_from(
        read_.fragments, [&](const pb::DataFragment& fragment) { *changed.Add() = fragment; });
    return withdraw(observed_rewrites(first_state(), changed, schema_));
  }

 private:
  /// A fragment as it was read, or as the Rewrite that made it left it.
  FragmentLookup first_state() {
    return [this](std::uint64_t id) -> const pb::DataFragment* {
      if (!first_states_.contains(id)) {
        auto fragment = read_.fragments.find(id);
        if (!fragment) return nullptr;
        first_states_.emplace(id, *std::move(fragment));
      }
      return &first_states_.at(id);
    };
  }

  absl::Status withdraw(const RewriteList& rewrites) {
    return withdraw_in_place_rewrites(segments_, rewrites, schema_, live_, lineage_,
                                      draft_.warnings);
  }

  /// Translates the bitmaps now, so that a later rewrite of the new fragments is seen to hit them.
  /// A record also moves the rows that a segment holds but has had withdrawn, so a segment that
  /// holds any of the group has to follow it.
  absl::Status follow_legacy_record(const pb::RewriteGroup& group) {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    const Bitmap new_ids = fragment_ids(group.new_fragments());
    const bool recorded = lineage_.ledger->sources().contains_all(old_ids);
    absl::Status followed;
    RETURN_IF_ERROR(edit_coverage(segments_, [&](const pb::IndexMetadata& segment,
                                                 Bitmap& covered) {
      Bitmap& held = held_[segment.uuid().uuid()];
      if (!(recorded ? held : covered).intersects(old_ids)) return;
      std::optional<std::string> obstacle = "no reuse record says where the rows went";
      if (recorded) {
        obstacle = covered.contains_all(held & old_ids)
                       ? why_not_follow_record(segment, covered, group, draft_.header)
                       : "their reuse record would lead it to rows whose values have changed";
      }
      if (obstacle) {
        followed.Update(stale("fragments %s of %s have been rewritten: %s",
                              absl::FormatStreamed(old_ids), segment_label(segment), *obstacle));
      }
      covered = (covered - old_ids) | new_ids;
      held |= new_ids;
    }));
    return followed;
  }

  Draft& draft_;
  const TableState& read_;
  FieldTree schema_;
  Lineage lineage_;
  Bitmap live_;
  IndexList& segments_;
  /// By uuid, the fragments whose rows a segment's files hold, whether or not it still covers them.
  std::map<std::string, Bitmap> held_;
  std::map<std::uint64_t, pb::DataFragment> first_states_;
};

absl::Status check_indexed_fields_remain(const IndexList& segments, const pb::Manifest& head) {
  const FieldTree schema(head.fields());
  for (const auto& segment : segments) {
    for (const std::int32_t field : segment.fields()) {
      if (schema.contains(field)) continue;
      return stale("field %d of %s has been dropped", field, segment_label(segment));
    }
  }
  return absl::OkStatus();
}

/// Merges into `mine` the progress that the head's MemWAL entry has recorded since it was read.
absl::Status rebase_mem_wal_entry(pb::IndexMetadata& mine, const pb::IndexMetadata& current) {
  ASSIGN_OR_RETURN(pb::MemWalDetails details, read_mem_wal(mine));
  ASSIGN_OR_RETURN(const pb::MemWalDetails theirs, read_mem_wal(current));
  absorb_sstables(details, theirs.compacted_sstables());
  *details.mutable_index_catchup() = theirs.index_catchup();
  mine.mutable_index_details()->set_value(encode(details));
  return absl::OkStatus();
}

/// `mine` is a cleaned-up reuse entry. This adds to it the records that the head's entry has gained
/// since the cleanup read the history.
absl::Status rebase_reuse_cleanup(pb::IndexMetadata& mine, const pb::IndexMetadata& current,
                                  std::uint64_t read_version, Draft& draft,
                                  const FileLookup& files) {
  if (is_tagged_entry(current)) return stale("the reuse history has become tagged");
  ASSIGN_OR_RETURN(pb::ReuseHistory history, load_history(draft.header, &mine, files));
  ASSIGN_OR_RETURN(const pb::ReuseHistory theirs, load_history(draft.header, &current, files));
  for (const auto& version : theirs.legacy_versions()) {
    if (version.dataset_version() >= read_version) *history.add_legacy_versions() = version;
  }
  mine.mutable_uuid()->set_uuid(draft.new_uuid());
  mine.set_dataset_version(draft.base().header.version());
  mine.set_fragment_bitmap(current.fragment_bitmap());
  mine.clear_files();
  if (auto file = write_history(history, mine)) draft.new_files.push_back(*std::move(file));
  return absl::OkStatus();
}

/// Makes each new system entry replace the head's. That may be newer than the entry that it was
/// made from, in which case the additions are carried over.
absl::Status rebase_system_entries(Draft& draft, pb::CreateIndex& creation, const Change& change,
                                   const FileLookup& files) {
  for (pb::IndexMetadata& mine : *creation.mutable_new_indices()) {
    const auto* current = is_system_entry(mine) ? find_entry(draft.indices, mine.name()) : nullptr;
    if (current == nullptr || !change.read_state) continue;
    const auto* read = find_entry(change.read_state->indices, mine.name());
    if (read == nullptr || !same(*read, *current)) {
      RETURN_IF_ERROR(is_mem_wal_entry(mine)
                          ? rebase_mem_wal_entry(mine, *current)
                          : rebase_reuse_cleanup(
                                mine, *current, change.read_state->header.version(), draft, files));
    }
    auto* removed = find_entry(*creation.mutable_removed_indices(), mine.name());
    *(removed != nullptr ? removed : creation.add_removed_indices()) = *current;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status rebase_indices(Draft& draft, pb::Transaction& transaction, const Change& change,
                            const ApplyContext& context) {
  // A Rewrite's records are appended to the head's history as it is applied.
  if (!transaction.has_create_index()) return absl::OkStatus();
  pb::CreateIndex& creation = *transaction.mutable_create_index();
  RETURN_IF_ERROR(rebase_system_entries(draft, creation, change, context.external_file));

  IndexList segments(creation.new_indices().begin(), creation.new_indices().end());
  RETURN_IF_ERROR(check_indexed_fields_remain(segments, draft.header));
  Ledger ledger;
  if (!std::ranges::all_of(segments, is_system_entry)) {
    ASSIGN_OR_RETURN(
        ledger, Ledger::load(draft.header, find_reuse_entry(draft.indices), context.external_file));
  }
  SegmentRebase rebase(draft, change, ledger, segments);
  RETURN_IF_ERROR(rebase.check_read_version());
  for (const auto& theirs : change.missed) RETURN_IF_ERROR(rebase.rebase_over(theirs->transaction));
  RETURN_IF_ERROR(rebase.withdraw_observed_changes());
  creation.mutable_new_indices()->Assign(segments.begin(), segments.end());
  return absl::OkStatus();
}

}  // namespace tiltyard::core
