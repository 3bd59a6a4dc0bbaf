#include "core/manifest/check_applicable.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/table/columns.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

absl::Status changed_since_read(std::uint64_t id) {
  return stale("fragment %d has changed since the transaction read it", id);
}

absl::Status check_new_ids(const Change& change, const Draft& draft) {
  if (change.transaction.has_overwrite()) return absl::OkStatus();
  for (const pb::DataFragment* fragment : new_fragments(change.transaction)) {
    const std::uint64_t id = fragment->id();
    if (id == 0) continue;
    if (id >= draft.next_fragment_id()) return stale("new fragment id %d was never reserved", id);
    if (draft.find(id) != nullptr) return stale("new fragment id %d is in use", id);
  }
  return absl::OkStatus();
}

absl::Status check_row_change(const Change& change, const Draft& draft,
                              const DraftDeletions& deletions) {
  for (const std::uint32_t id : change.touched().values()) {
    const pb::DataFragment* current = draft.find(id);
    if (current == nullptr || (!change.row_write && !same_base_values(change.seen.at(id), *current,
                                                                      draft.header.fields()))) {
      return changed_since_read(id);
    }
    const auto rows = change.rows.find(id);
    if (rows == change.rows.end()) continue;
    ASSIGN_OR_RETURN(const Bitmap* deleted, deletions.of(*current));
    if (deleted->intersects(rows->second)) {
      return stale("row %d:%d is gone, and no commit says why", id,
                   (*deleted & rows->second).min());
    }
  }
  return absl::OkStatus();
}

/// Whether the two have the same overlays, counting only fields of `schema`. Dropping a column also
/// drops its overlays, but that changes none of the values that are left.
bool same_overlays(const pb::DataFragment& a, const pb::DataFragment& b, const Fields& schema) {
  if (std::ranges::equal(a.overlays(), b.overlays(), same)) return true;
  const FieldTree tree(schema);
  const auto in_use = [&tree](pb::DataFragment fragment) {
    drop_unused_files(fragment, tree);
    return fragment.overlays();
  };
  return std::ranges::equal(in_use(a), in_use(b), same);
}

absl::Status check_rewrite_source(const Change& change, const pb::DataFragment& scanned,
                                  const Draft& draft, const DraftDeletions& deletions) {
  static const Bitmap none;
  const auto id = static_cast<std::uint32_t>(scanned.id());
  const auto rows = change.scanned->find(id);
  const Bitmap& copied = rows == change.scanned->end() ? none : rows->second;

  // If the fragment is gone, all its rows have been deleted: the resolver treats any other removal
  // as a conflict.
  Bitmap live;
  if (const pb::DataFragment* current = draft.find(id)) {
    if (!same_base_values(scanned, *current, draft.header.fields()) ||
        !same_overlays(scanned, *current, draft.header.fields())) {
      return changed_since_read(id);
    }
    ASSIGN_OR_RETURN(const Bitmap* deleted, deletions.of(*current));
    live = Bitmap::below(current->physical_rows()) - *deleted;
  }
  if (!copied.contains_all(live)) {
    return stale("the Rewrite leaves out row %d:%d, which is live", id, (live - copied).min());
  }
  if (!change.row_maps && live.size() < copied.size()) {
    return stale(
        "row %d:%d was deleted after the Rewrite copied it, and where it went is not "
        "proved. Submit with keeps_row_order (--ordered-rewrites) or row_sources",
        id, (copied - live).min());
  }
  return absl::OkStatus();
}

absl::Status check_column_target(const Change& change, std::uint64_t id, const pb::DataFile& file,
                                 const Draft& draft) {
  const pb::DataFragment& seen = change.seen.at(id);
  const pb::DataFragment* current = draft.find(id);
  if (current == nullptr || current->physical_rows() != seen.physical_rows())
    return changed_since_read(id);
  const FieldIds rewritten = fields_rewritten(seen, *current, draft.header.fields());
  const bool clash = std::ranges::find_first_of(rewritten, file.fields()) != rewritten.end();
  return clash ? changed_since_read(id) : absl::OkStatus();
}

absl::Status check_merge(const Change& change, const Draft& draft) {
  const FragmentList& read = change.read_state->fragments;
  const FragmentList current = draft.fragments();
  absl::Status status;
  current.for_each_differing_from(read, [&](const pb::DataFragment& fragment) {
    const auto seen = read.find(fragment.id());
    const bool fits = seen ? same_base_values(*seen, fragment, draft.header.fields())
                           : change.leave_new_rows_null;
    if (!fits) status.Update(changed_since_read(fragment.id()));
  });
  return status;
}

}  // namespace

absl::Status check_applicable(const Change& change, const Draft& draft,
                              const DraftDeletions& deletions) {
  const pb::Transaction& transaction = change.transaction;
  RETURN_IF_ERROR(check_new_ids(change, draft));
  if (transaction.has_deletion() || transaction.has_update())
    return check_row_change(change, draft, deletions);
  if (transaction.has_merge()) return check_merge(change, draft);
  for (const auto& group : transaction.rewrite().groups()) {
    for (const auto& scanned : group.old_fragments()) {
      RETURN_IF_ERROR(check_rewrite_source(change, scanned, draft, deletions));
    }
  }
  for (const auto& group : transaction.data_replacement().replacements()) {
    RETURN_IF_ERROR(check_column_target(change, group.fragment_id(), group.new_file(), draft));
  }
  for (const auto& group : transaction.data_overlay().groups()) {
    // An overlay takes precedence over whatever values the fragment has, so it does not matter
    // which columns were rewritten meanwhile. The empty file makes this check only the rows.
    RETURN_IF_ERROR(check_column_target(change, group.fragment_id(), {}, draft));
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
