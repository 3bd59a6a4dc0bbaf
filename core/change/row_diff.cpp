#include "core/change/row_diff.h"

#include <utility>

#include "core/base/status.h"

namespace tiltyard::core {
namespace {

absl::Status check_live(std::uint32_t id, const Bitmap& offsets, const Change& change,
                        const Deletions& deletions) {
  ASSIGN_OR_RETURN(const Bitmap* deleted, deletions.of(change.seen.at(id)));
  if (!deleted->intersects(offsets)) return absl::OkStatus();
  return invalid("row %d:%d is already deleted in version %d, which the transaction read", id,
                 (*deleted & offsets).min(), change.transaction.read_version());
}

/// Refuses an Update whose deletion file shows that it was staged on an earlier version than it
/// claims to have read, if the fragment has lost rows in between. Rows that others removed
/// meanwhile would escape the conflict check, and the Update would add them a second time.
absl::Status check_saw_deletions(const Change& change, const pb::DataFragment& staged) {
  const pb::DataFragment& seen = change.seen.at(staged.id());
  const std::uint64_t staged_on = staged.deletion_file().read_version();
  if (staged_on == 0 || staged_on >= change.transaction.read_version() ||
      !seen.has_deletion_file() || seen.deletion_file().read_version() < staged_on ||
      Deletions::key_of(staged) == Deletions::key_of(seen)) {
    return absl::OkStatus();
  }
  return stale(
      "fragment %d was staged on version %d, not on read_version %d, and has lost rows since",
      staged.id(), staged_on, change.transaction.read_version());
}

}  // namespace

absl::StatusOr<Bitmap> newly_deleted(const pb::DataFragment& staged, const pb::DataFragment& seen,
                                     const Deletions& deletions) {
  if (!staged.has_deletion_file() || Deletions::key_of(staged) == Deletions::key_of(seen))
    return Bitmap();
  ASSIGN_OR_RETURN(const Bitmap* before, deletions.of(seen));
  ASSIGN_OR_RETURN(const Bitmap* after, deletions.of(staged));
  return *after - *before;
}

absl::Status diff_rows(Change& change, const Deletions& deletions) {
  for (const auto& [id, offsets] : change.rows) {
    RETURN_IF_ERROR(check_live(id, offsets, change, deletions));
  }
  pb::Transaction& transaction = change.transaction;
  for (const auto& staged : post_images(transaction)) {
    if (staged.physical_rows() == 0) {
      return unsupported("fragment %d gives 0 as its physical_rows", staged.id());
    }
    if (transaction.has_update()) RETURN_IF_ERROR(check_saw_deletions(change, staged));
    ASSIGN_OR_RETURN(const Bitmap deleted,
                     newly_deleted(staged, change.seen.at(staged.id()), deletions));
    change.rows[staged.id()] |= deleted;
  }
  for (const std::uint32_t id : change.emptied().values()) {
    ASSIGN_OR_RETURN(change.rows[id], deletions.live_in(change.seen.at(id)));
  }
  std::erase_if(change.rows, [](const auto& entry) { return entry.second.empty(); });

  // Which fragments end up empty is known only once the change is applied.
  if (transaction.has_deletion()) transaction.mutable_deletion()->clear_deleted_fragment_ids();
  if (transaction.has_update()) transaction.mutable_update()->clear_removed_fragment_ids();
  return absl::OkStatus();
}

}  // namespace tiltyard::core
