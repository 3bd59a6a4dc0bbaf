#include "core/index/reuse_entry.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/index/coverage.h"
#include "core/index/ledger.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

NewReuseEntry make_reuse_entry(const ReuseEntryBase& base, std::int32_t index_version,
                               const Bitmap& fragments) {
  NewReuseEntry made;
  made.entry.mutable_uuid()->set_uuid(base.uuid);
  made.entry.set_name(std::string(kReuseEntryName));
  made.entry.set_dataset_version(base.head_version);
  made.entry.set_index_version(index_version);
  made.entry.set_fragment_bitmap(fragments.serialize());
  made.file = write_history(base.history, made.entry);
  return made;
}

/// The ledger of a history to which a Rewrite's records were added. The history was sound before,
/// so any fault is reported as the Rewrite's.
absl::StatusOr<Ledger> extended_ledger(const pb::ReuseHistory& history) {
  auto ledger = Ledger::of(history);
  if (!ledger.ok()) return invalid("with the Rewrite's records, %s", ledger.status().message());
  std::set<std::string> maps;
  for (const auto& transition : history.transitions()) {
    const std::string& map = transition.stable_partition().map_id();
    if (!map.empty() && !maps.insert(map).second) return invalid("row map %s is used twice", map);
  }
  return ledger;
}

absl::Status check_taggable(const pb::Rewrite& rewrite, const IndexList& indices,
                            const Ledger& ledger) {
  if (!ledger.complete()) return unsupported("the reuse history has records of a newer Lance");
  for (const auto& group : rewrite.groups()) {
    for (const auto& source : group.old_fragments()) {
      if (source.overlays().empty()) continue;
      return unsupported("a tagged transition from fragment %d, which has overlays", source.id());
    }
  }
  return check_no_group_is_mixed(rewrite, indices, ledger);
}

}  // namespace

absl::StatusOr<NewReuseEntry> with_legacy_records(ReuseEntryBase base,
                                                  const std::vector<pb::ReuseGroup>& records) {
  pb::ReuseVersion& version = *base.history.add_legacy_versions();
  version.set_dataset_version(base.head_version);
  // The entry's own bitmap gets only the new records' destinations. Readers translate this bitmap
  // too, and older ones fail if it holds just part of a group.
  Bitmap destinations;
  for (const auto& record : records) {
    *version.add_groups() = record;
    destinations |= fragment_ids(record.destinations());
  }
  RETURN_IF_ERROR(extended_ledger(base.history).status());
  return make_reuse_entry(base, 0, destinations);
}

absl::Status check_no_group_is_mixed(const pb::Rewrite& rewrite, const IndexList& indices,
                                     const Ledger& ledger) {
  ASSIGN_OR_RETURN(const auto coverage, effective_coverage(indices, ledger));
  for (const auto& group : rewrite.groups()) {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    for (const auto& [name, covered] : coverage) {
      if (covered) RETURN_IF_ERROR(check_covers_whole_group(name, *covered, old_ids));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<NewReuseEntry> with_transitions(ReuseEntryBase base,
                                               const std::vector<pb::ReuseTransition>& transitions,
                                               const pb::Rewrite& rewrite,
                                               const IndexList& indices) {
  ASSIGN_OR_RETURN(const Ledger before, Ledger::of(base.history));
  RETURN_IF_ERROR(check_taggable(rewrite, indices, before));
  for (const auto& transition : transitions) *base.history.add_transitions() = transition;
  ASSIGN_OR_RETURN(const Ledger after, extended_ledger(base.history));

  Bitmap fragments = after.mentioned();
  if (const pb::IndexMetadata* current = find_reuse_entry(indices)) {
    ASSIGN_OR_RETURN(const Coverage earlier, coverage_of(*current));
    if (earlier) fragments |= *earlier;
  }
  return make_reuse_entry(base, 1, fragments);
}

absl::Status withdraw_trimmed_records(IndexList& indices, const pb::ReuseHistory& before,
                                      const pb::ReuseHistory& after, Warnings& warnings) {
  ASSIGN_OR_RETURN(const Ledger was, Ledger::of(before));
  ASSIGN_OR_RETURN(const Ledger is, Ledger::of(after));
  return edit_coverage(indices, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    // The segment's files may hold addresses in any fragment that was retired since it was built.
    Bitmap unrecorded;
    for (const auto& version : before.legacy_versions()) {
      if (version.dataset_version() < segment.dataset_version()) continue;
      for (const auto& group : version.groups()) unrecorded |= fragment_ids(group.sources());
    }
    const Bitmap lost = covered & was.destinations_of(unrecorded - is.sources());
    if (lost.empty()) return;
    warnings.push_back(coverage_warning(segment, lost, "a reuse record that it needs was removed"));
    covered -= lost;
  });
}

}  // namespace tiltyard::core
