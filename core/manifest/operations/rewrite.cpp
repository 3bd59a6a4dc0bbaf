// Rewrite, which moves rows without changing them, and the reserving of ids for it.
#include <algorithm>
#include <cstdint>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/format/row_ids.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"

namespace tiltyard::core {
namespace {

/// Gives the new fragments, in order, the surviving rows' values of one sequence: their row ids, or
/// one of their stamps. `read` gets the sequence from an old fragment, and `slot` stores it in a
/// new one.
template <class Sequence>
absl::Status distribute_in_order(const Draft& draft, pb::RewriteGroup& group,
                                 const RowsByFragment& survivors,
                                 absl::StatusOr<Sequence> (*read)(const pb::DataFragment&),
                                 std::string* (pb::DataFragment::*slot)()) {
  Sequence surviving;
  for (const pb::DataFragment& staged : group.old_fragments()) {
    const auto offsets = survivors.find(staged.id());
    if (offsets == survivors.end()) continue;
    ASSIGN_OR_RETURN(const auto fragment, current_fragment(draft, staged.id()));
    ASSIGN_OR_RETURN(const Sequence all, read(fragment));
    ASSIGN_OR_RETURN(const Sequence kept, all.without(Bitmap::below(all.size()) - offsets->second));
    surviving.append(kept);
  }
  std::uint64_t distributed = 0;
  for (pb::DataFragment& fragment : *group.mutable_new_fragments()) {
    if (fragment.physical_rows() > surviving.size() - distributed) {
      return invalid("the new fragments have more rows than the %d that survive", surviving.size());
    }
    Sequence share;
    share.append_slice(surviving, distributed, fragment.physical_rows());
    *(fragment.*slot)() = serialize(share);
    distributed += fragment.physical_rows();
  }
  return absl::OkStatus();
}

/// Gives each new row the stamp that the old row of its id has.
absl::Status stamp_by_id(const Draft& draft, pb::RewriteGroup& group,
                         absl::StatusOr<RowVersions> (*read)(const pb::DataFragment&),
                         std::string* (pb::DataFragment::*slot)()) {
  absl::flat_hash_map<std::uint64_t, std::uint64_t> stamps;
  for (const pb::DataFragment& staged : group.old_fragments()) {
    ASSIGN_OR_RETURN(const auto fragment, current_fragment(draft, staged.id()));
    if (stamps.size() + fragment.physical_rows() > kMaxListedRows) {
      return unsupported("a group that reorders more than %d rows and brings no stamps",
                         kMaxListedRows);
    }
    ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
    ASSIGN_OR_RETURN(const RowVersions versions, read(fragment));
    for (std::uint64_t offset = 0; offset < ids.size(); ++offset) {
      // A row that an Update moved left a deleted copy behind under the same id. The live row has
      // the later stamp.
      std::uint64_t& stamp = stamps[ids.at(offset)];
      stamp = std::max(stamp, versions.at(offset));
    }
  }
  for (pb::DataFragment& fragment : *group.mutable_new_fragments()) {
    ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
    RowVersions versions;
    for (const std::uint64_t id : ids.values()) versions.append(stamps[id]);
    *(fragment.*slot)() = serialize(versions);
  }
  return absl::OkStatus();
}

absl::Status complete_stamps(const Draft& draft, pb::RewriteGroup& group) {
  using Made = pb::DataFragment;
  if (!std::ranges::all_of(group.new_fragments(), &Made::has_inline_created_at_versions)) {
    RETURN_IF_ERROR(
        stamp_by_id(draft, group, created_at_of, &Made::mutable_inline_created_at_versions));
  }
  if (std::ranges::all_of(group.new_fragments(), &Made::has_inline_last_updated_at_versions))
    return absl::OkStatus();
  return stamp_by_id(draft, group, last_updated_at_of,
                     &Made::mutable_inline_last_updated_at_versions);
}

/// Gives rewritten rows the ids and stamps that they had. If the Rewrite kept their order, these
/// are taken from the table, which is more trustworthy than what the job supplied.
absl::Status carry_lineage(const Draft& draft, pb::RewriteGroup& group,
                           const RowsByFragment* survivors) {
  if (!has_stable_row_ids(draft)) {
    std::ranges::for_each(*group.mutable_new_fragments(), clear_lineage);
    return absl::OkStatus();
  }
  if (survivors == nullptr) {
    if (brings_lineage(group)) return complete_stamps(draft, group);
    return invalid(
        "the table has stable row ids, so a Rewrite must bring them or promise to keep row order");
  }
  const Fragments staged = group.new_fragments();
  RETURN_IF_ERROR(distribute_in_order(draft, group, *survivors, row_ids_of,
                                      &pb::DataFragment::mutable_inline_row_ids));
  for (int i = 0; i < staged.size(); ++i) {
    if (staged[i].has_inline_row_ids() &&
        row_ids_of(staged[i]) != row_ids_of(group.new_fragments(i))) {
      return invalid("the row ids of %s show that the rows did not keep their order",
                     staged[i].files(0).path());
    }
  }
  RETURN_IF_ERROR(distribute_in_order(draft, group, *survivors, created_at_of,
                                      &pb::DataFragment::mutable_inline_created_at_versions));
  return distribute_in_order(draft, group, *survivors, last_updated_at_of,
                             &pb::DataFragment::mutable_inline_last_updated_at_versions);
}

}  // namespace

absl::Status apply_rewrite(Draft& draft, pb::Rewrite& rewrite, const ApplyContext& context) {
  // Adding comes first, so that no new fragment can take the id of an old one.
  for (pb::RewriteGroup& group : *rewrite.mutable_groups()) {
    RETURN_IF_ERROR(carry_lineage(draft, group, context.ordered_survivors));
    for (auto& fragment : *group.mutable_new_fragments()) {
      RETURN_IF_ERROR(add_fragment(draft, fragment));
    }
  }
  for (const pb::RewriteGroup& group : rewrite.groups()) {
    for (const pb::DataFragment& fragment : group.old_fragments()) {
      RETURN_IF_ERROR(current_fragment(draft, fragment.id()).status());
      draft.remove(static_cast<std::uint32_t>(fragment.id()));
    }
  }
  return absl::OkStatus();
}

absl::Status apply_reserve_fragments(Draft& draft, const pb::ReserveFragments& reserve) {
  if (reserve.num_fragments() == 0) return absl::OkStatus();
  // Id 0 is never handed out: on a new fragment it means "choose one".
  const std::uint64_t top = std::uint64_t{draft.header.max_fragment_id()} + reserve.num_fragments();
  if (top > kMaxFragmentId) {
    return invalid("num_fragments is %d, and fewer ids are left", reserve.num_fragments());
  }
  draft.header.set_max_fragment_id(static_cast<std::uint32_t>(top));
  return absl::OkStatus();
}

}  // namespace tiltyard::core
