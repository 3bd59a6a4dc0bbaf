#include "core/change/rewrite_diff.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/change/row_proof.h"
#include "core/change/validate/fragment_checks.h"
#include "core/index/recorded_order.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {
namespace {

/// Refuses a group that gains or loses rows. Validation checked that by the fragments' stated
/// counts, but those may be missing, so this counts what the deletion files hold.
absl::Status check_rows_add_up(const pb::RewriteGroup& group, const RowsByFragment& scanned) {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  for (const auto& [id, offsets] : scanned) before += offsets.size();
  for (const auto& fragment : group.new_fragments()) {
    if (fragment.has_deletion_file()) return unsupported("a new fragment that has a deletion file");
    after += fragment.physical_rows();
  }
  if (before == after) return absl::OkStatus();
  return invalid("its old fragments have %d live rows, but its new ones %d", before, after);
}

absl::StatusOr<std::optional<RowMap>> prove_group(const Change& change, int place,
                                                  const RowsByFragment& scanned,
                                                  const Intent& intent, const DiffInputs& inputs) {
  const pb::RewriteGroup& group = change.transaction.rewrite().groups(place);
  RETURN_IF_ERROR(check_rows_add_up(group, scanned));
  RowEvidence evidence{.stable_row_ids = change.read_state->stable_row_ids() &&
                                         std::ranges::all_of(group.new_fragments(),
                                                             &pb::DataFragment::has_inline_row_ids),
                       .sources = intent.row_sources.empty() ? nullptr : &intent.row_sources[place],
                       .promised_in_order = intent.keeps_row_order};
  if (intent.reuse_entry) {
    ASSIGN_OR_RETURN(evidence.recorded,
                     recorded_survivors(*intent.reuse_entry, group, inputs.reuse_history));
    // `keeps_row_order` is one promise for a whole call. If the job's own tagged entry has no
    // ordered record of this group, the entry is believed and the promise is not.
    if (!evidence.recorded && is_tagged_entry(*intent.reuse_entry))
      evidence.promised_in_order = false;
  }
  return prove_row_map(group, scanned, evidence);
}

}  // namespace

absl::Status diff_rewrite(Change& change, const Intent& intent, const DiffInputs& inputs) {
  const auto& groups = change.transaction.rewrite().groups();
  if (!intent.row_sources.empty() && std::ssize(intent.row_sources) != groups.size()) {
    return invalid("row_sources has %d lists, for %d groups", intent.row_sources.size(),
                   groups.size());
  }
  RowsByFragment all_scanned;
  std::vector<RowMap> maps;
  for (int i = 0; i < groups.size(); ++i) {
    ASSIGN_OR_RETURN(RowsByFragment scanned, scanned_rows(groups[i], inputs.deletions));
    auto map = prove_group(change, i, scanned, intent, inputs);
    if (!map.ok()) return about(absl::StrFormat("group %d", i), blame_caller(map.status()));
    if (*map) maps.push_back(**std::move(map));
    all_scanned.merge(scanned);
    INVARIANT(scanned.empty());  // Validation refuses a fragment that is in two groups.
  }
  change.scanned = std::make_shared<const RowsByFragment>(std::move(all_scanned));
  if (std::ssize(maps) == groups.size())
    change.row_maps = std::make_shared<const std::vector<RowMap>>(std::move(maps));
  return absl::OkStatus();
}

}  // namespace tiltyard::core
