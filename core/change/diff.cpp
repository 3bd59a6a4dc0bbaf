#include "core/change/diff.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "core/base/invariant.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/change/affected_rows.h"
#include "core/change/column_diff.h"
#include "core/change/rewrite_diff.h"
#include "core/change/row_diff.h"
#include "core/change/row_write.h"
#include "core/change/transaction_files.h"
#include "core/change/validate/fragment_checks.h"
#include "core/change/validate/validate.h"
#include "core/index/reuse_history.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kMaxUuidBytes = 128;

absl::Status check_uuid(const std::string& uuid) {
  if (!uuid.empty() && uuid.size() <= kMaxUuidBytes &&
      std::ranges::all_of(uuid, absl::ascii_isgraph)) {
    return absl::OkStatus();
  }
  return invalid("uuid must be 1 to %d printable ASCII characters, without spaces", kMaxUuidBytes);
}

/// Refuses a part of the intent that does not apply to the operation. To ignore it would be to
/// commit something other than what the submitter meant.
absl::Status check_intent(const Transaction& submitted) {
  const Intent& intent = submitted.intent();
  const pb::Transaction& transaction = submitted.to_proto();
  struct Use {
    const char* name;
    bool given;
    bool fits;
  };
  const bool takes_rows = transaction.has_deletion() || transaction.has_update();
  const bool rewrites = transaction.has_rewrite();
  const bool may_create = transaction.has_overwrite() || submitted.row_write() != nullptr;
  for (const auto& [name, given, fits] : {
           Use{"affected_rows", !intent.affected_rows.empty(), takes_rows},
           Use{"affected_bitmaps", !intent.affected_bitmaps.empty(), takes_rows},
           Use{"inserted_keys", intent.inserted_keys.has_value(), transaction.has_update()},
           Use{"row_sources", !intent.row_sources.empty(), rewrites},
           Use{"reuse_entry", intent.reuse_entry.has_value(), rewrites},
           Use{"reserved", intent.reserved.has_value(), rewrites},
           Use{"leave_new_rows_null", intent.leave_new_rows_null, transaction.has_merge()},
           Use{"stable_row_ids", intent.stable_row_ids, may_create},
           Use{"file_version", !intent.file_version.empty(), may_create},
       }) {
    if (given && !fits)
      return invalid("%s does not apply to %s", name, std::string(submitted.operation_name()));
  }
  return absl::OkStatus();
}

absl::Status check_within_reservation(const pb::Transaction& transaction, FragmentRange reserved) {
  for (const pb::DataFragment* fragment : new_fragments(transaction)) {
    const std::uint64_t id = fragment->id();
    if (id != 0 && (id < reserved.first || id - reserved.first >= reserved.count)) {
      return invalid("new fragment id %d is outside its reservation of %d ids from %d", id,
                     reserved.count, reserved.first);
    }
  }
  return absl::OkStatus();
}

absl::Status record_affected_rows(Change& change, const Intent& intent) {
  return for_each_affected(intent, [&change](std::uint32_t id, Bitmap offsets) -> absl::Status {
    absl::StatusOr<pb::DataFragment> fragment = fragment_as_read(*change.read_state, id);
    RETURN_IF_ERROR(about("affected_rows", fragment.status()));
    if (const std::uint64_t rows = fragment->physical_rows(); !offsets.all_below(rows)) {
      return invalid("there is no row %d:%d; the fragment has %d rows", id,
                     (offsets - Bitmap::below(rows)).min(), rows);
    }
    change.seen.emplace(id, *std::move(fragment));
    change.rows.emplace(id, std::move(offsets));
    return absl::OkStatus();
  });
}

absl::Status record_seen_fragments(Change& change) {
  const auto see = [&change](std::uint64_t id) -> absl::Status {
    if (change.seen.contains(id)) return absl::OkStatus();
    ASSIGN_OR_RETURN(pb::DataFragment fragment, fragment_as_read(*change.read_state, id));
    change.seen.emplace(id, std::move(fragment));
    return absl::OkStatus();
  };
  if (change.transaction.has_append()) return absl::OkStatus();
  for (const std::uint32_t id : change.touched().values()) RETURN_IF_ERROR(see(id));
  for (const auto& post_image : post_images(change.transaction))
    RETURN_IF_ERROR(see(post_image.id()));
  for (const auto& fragment : change.transaction.merge().fragments())
    RETURN_IF_ERROR(see(fragment.id()));
  return absl::OkStatus();
}

absl::Status record_inserted_keys(Change& change, const Intent& intent) {
  const pb::Update& update = change.transaction.update();
  if (intent.inserted_keys) {
    const FieldTree schema(change.read_state->header.fields());
    for (const std::int32_t id : intent.inserted_keys->field_ids) {
      if (!schema.contains(id)) return invalid("inserted_keys: the schema has no field %d", id);
    }
    ASSIGN_OR_RETURN(change.keys, key_set_of(*intent.inserted_keys));
  } else if (update.has_inserted_rows()) {
    RETURN_IF_ERROR(about("inserted_rows", check_filter(update.inserted_rows())));
    change.keys = KeySet{.filter = update.inserted_rows()};
  }
  return absl::OkStatus();
}

/// Sets `change.files`. A post-image lists the fragment's existing files beside its new ones, so
/// those that the read version had are left out.
void record_new_files(Change& change) {
  const pb::Transaction& transaction = change.transaction;
  const auto bring = [&change](const pb::DataFile& file) { change.files.push_back(file); };
  if (!transaction.has_update() && !transaction.has_merge()) {
    for_each_data_file(transaction, bring);
    return;
  }
  for (const auto* fragment : new_fragments(transaction)) for_each_data_file(*fragment, bring);
  for (const auto& staged :
       transaction.has_merge() ? transaction.merge().fragments() : post_images(transaction)) {
    const auto& had = change.seen.at(staged.id()).files();
    for (const auto& file : staged.files()) {
      if (std::ranges::none_of(had, [&](const auto& old) { return same_data_file(old, file); }))
        bring(file);
    }
  }
}

bool names_another_deletion_file(const pb::DataFragment& staged, const pb::DataFragment& seen) {
  return staged.has_deletion_file() && Deletions::key_of(staged) != Deletions::key_of(seen);
}

/// Whether a deletion file belongs to a committed version, or was staged by the submitter.
enum class DeletionOrigin : std::uint8_t { kTable, kSubmitter };

/// Visits each fragment whose deletion file is needed to finish the change.
void for_each_deletion_source(
    const Change& change,
    const std::function<void(const pb::DataFragment&, DeletionOrigin)>& visit) {
  const pb::Transaction& transaction = change.transaction;
  if (transaction.has_deletion() || transaction.has_update()) {
    for (const auto& [id, fragment] : change.seen) visit(fragment, DeletionOrigin::kTable);
  }
  for (const auto& staged :
       transaction.has_merge() ? transaction.merge().fragments() : post_images(transaction)) {
    const pb::DataFragment& seen = change.seen.at(staged.id());
    if (!names_another_deletion_file(staged, seen)) continue;
    if (transaction.has_merge()) visit(seen, DeletionOrigin::kTable);
    visit(staged, DeletionOrigin::kSubmitter);
  }
  for (const auto& group : transaction.rewrite().groups()) {
    for (const auto& scanned : group.old_fragments()) visit(scanned, DeletionOrigin::kTable);
  }
}

absl::Status check_deletions_were_read(const Change& change, const Deletions& deletions) {
  absl::Status first;
  for_each_deletion_source(change, [&](const pb::DataFragment& fragment, DeletionOrigin origin) {
    const absl::Status status = deletions.of(fragment).status();
    if (origin == DeletionOrigin::kSubmitter) {
      first.Update(blame_caller(status));
    } else {
      first.Update(absl::IsNotFound(status) ? too_old(change.transaction.read_version()) : status);
    }
  });
  return first;
}

}  // namespace

absl::StatusOr<Change> begin_change(const Transaction& transaction, StatePtr read) {
  const Intent& intent = transaction.intent();
  Change change{.transaction = transaction.to_proto(),
                .reuse_entry = intent.reuse_entry,
                .read_state = std::move(read),
                .leave_new_rows_null = intent.leave_new_rows_null,
                .stable_row_ids = intent.stable_row_ids,
                .file_version = intent.file_version};
  RETURN_IF_ERROR(check_uuid(transaction.uuid()));
  modernize(change.transaction);
  RETURN_IF_ERROR(validate(change.transaction, *change.read_state));
  RETURN_IF_ERROR(check_intent(transaction));
  if (intent.reserved)
    RETURN_IF_ERROR(check_within_reservation(change.transaction, *intent.reserved));
  RETURN_IF_ERROR(record_affected_rows(change, intent));
  RETURN_IF_ERROR(record_seen_fragments(change));
  RETURN_IF_ERROR(record_inserted_keys(change, intent));
  // The uuid, tag and properties are kept once for the whole submission, which may have several
  // changes.
  change.transaction.clear_uuid();
  change.transaction.clear_tag();
  change.transaction.clear_transaction_properties();
  return change;
}

absl::StatusOr<Change> row_write_change(const Transaction& transaction) {
  RETURN_IF_ERROR(check_uuid(transaction.uuid()));
  RETURN_IF_ERROR(check_encodable(transaction.to_proto()));
  RETURN_IF_ERROR(check_intent(transaction));
  ASSIGN_OR_RETURN(CheckedRowWrite write, CheckedRowWrite::of(*transaction.row_write()));
  Change change{.stable_row_ids = transaction.intent().stable_row_ids,
                .file_version = transaction.intent().file_version};
  change.row_report.emplace().set_kind(static_cast<pb::RowWriteReport::Kind>(write.kind));
  // Of the operations that add rows, only an Update can say which keys they have.
  if (write.kind == RowWriteKind::kDeleteKeys) {
    change.transaction.mutable_deletion();
  } else if (write.key.empty()) {
    change.transaction.mutable_append();
  } else {
    change.transaction.mutable_update();
  }
  change.row_write = std::make_shared<const CheckedRowWrite>(std::move(write));
  return change;
}

DiffNeeds DiffNeeds::of(const Change& change) {
  DiffNeeds needs;
  for_each_deletion_source(change,
                           [&needs](const pb::DataFragment& fragment, DeletionOrigin /*origin*/) {
                             if (fragment.has_deletion_file()) needs.deletions.push_back(fragment);
                           });
  if (change.reuse_entry)
    needs.reuse_history = external_history_path(change.read_state->header, *change.reuse_entry);
  return needs;
}

absl::Status finish_change(Change& change, const Intent& intent, const DiffInputs& inputs) {
  RETURN_IF_ERROR(check_deletions_were_read(change, inputs.deletions));
  const pb::Transaction& transaction = change.transaction;
  if (transaction.has_deletion() || transaction.has_update()) {
    RETURN_IF_ERROR(diff_rows(change, inputs.deletions));
    RETURN_IF_ERROR(diff_columns(change));
  }
  if (transaction.has_merge()) RETURN_IF_ERROR(diff_merge(change, inputs.deletions));
  if (transaction.has_rewrite()) RETURN_IF_ERROR(diff_rewrite(change, intent, inputs));
  for (const auto& [id, offsets] : change.rows) {
    INVARIANT(!offsets.empty() && change.seen.contains(id));
  }
  change.restored = inputs.restored;
  record_new_files(change);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
