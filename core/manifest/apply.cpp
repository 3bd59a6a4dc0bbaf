#include "core/manifest/apply.h"

#include "core/base/status.h"
#include "core/change/operation_name.h"
#include "core/change/validate/validate.h"
#include "core/index/catch_up.h"
#include "core/index/system_entries.h"
#include "core/manifest/index_list.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/table_rules.h"

namespace tiltyard::core {
namespace {

absl::Status apply_operation(Draft& draft, pb::Transaction& transaction,
                             const ApplyContext& context) {
  switch (transaction.operation_case()) {
    case Kind::kAppend:
      return apply_append(draft, *transaction.mutable_append());
    case Kind::kDeletion:
      return apply_delete(draft, *transaction.mutable_deletion());
    case Kind::kUpdate:
      return apply_update(draft, *transaction.mutable_update(), context);
    case Kind::kOverwrite:
      return apply_overwrite(draft, *transaction.mutable_overwrite(), context);
    case Kind::kRestore:
      return apply_restore(draft, context);
    case Kind::kRewrite:
      return apply_rewrite(draft, *transaction.mutable_rewrite(), context);
    case Kind::kReserveFragments:
      return apply_reserve_fragments(draft, transaction.reserve_fragments());
    case Kind::kMerge:
      return apply_merge(draft, *transaction.mutable_merge(), context);
    case Kind::kProject:
      return apply_project(draft, transaction.project());
    case Kind::kDataReplacement:
      return apply_data_replacement(draft, transaction.data_replacement(),
                                    transaction.read_version());
    case Kind::kDataOverlay:
      return apply_data_overlay(draft, *transaction.mutable_data_overlay());
    case Kind::kUpdateConfig:
      return apply_update_config(draft.header, transaction.update_config());
    case Kind::kUpdateBases:
      return apply_update_bases(draft.header, *transaction.mutable_update_bases());
    case Kind::kCreateIndex:
    case Kind::kUpdateMemWalState:
      return absl::OkStatus();  // They change only the index list.
    case Kind::kClone:
    case Kind::OPERATION_NOT_SET:
      break;
  }
  return unsupported_operation(transaction.operation_case());
}

}  // namespace

absl::Status apply(Draft& draft, pb::Transaction& transaction, const ApplyContext& context) {
  const IndexList original = has_mem_wal(draft.indices) ? draft.indices : IndexList();
  RETURN_IF_ERROR(prepare_index_list(draft, transaction, context));
  return apply_prepared(draft, transaction, context, original);
}

absl::Status apply_prepared(Draft& draft, pb::Transaction& transaction, const ApplyContext& context,
                            const IndexList& original) {
  MovedRows moved;
  if (transaction.has_update() && !draft.indices.empty() && draft.base().stable_row_ids()) {
    ASSIGN_OR_RETURN(moved,
                     find_moved_rows(draft.indices, transaction.update(), draft.header.fields(),
                                     [&draft](std::uint64_t id) { return draft.find(id); }));
  }
  RETURN_IF_ERROR(apply_operation(draft, transaction, context));
  RETURN_IF_ERROR(check_table_rules(draft, transaction, context.read_state));
  RETURN_IF_ERROR(update_index_list(draft, transaction, moved, context));
  if (!has_mem_wal(original)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const LogicalIndices before, logical_index_segments(original));
  return apply_mem_wal_index_coverage(draft.indices, before, context.read_state,
                                      entry_stamp_of(draft));
}

}  // namespace tiltyard::core
