#include "core/manifest/index_list.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/change/operation_name.h"
#include "core/change/transaction_files.h"
#include "core/change/validate/fragment_checks.h"
#include "core/index/coverage.h"
#include "core/index/create_index.h"
#include "core/index/retention.h"
#include "core/index/reuse_entry.h"
#include "core/index/system_entries.h"
#include "core/index/withdrawal.h"
#include "core/index/write_gate.h"
#include "core/manifest/index_rewrite.h"

namespace tiltyard::core {
namespace {

/// The ids that the transaction has chosen for its new fragments, rather than leaving them at 0 for
/// the commit to assign.
Bitmap chosen_fragment_ids(const pb::Transaction& transaction) {
  Bitmap ids;
  if (transaction.has_overwrite() || transaction.has_merge()) return ids;
  for (const pb::DataFragment* fragment : new_fragments(transaction)) {
    if (fragment->id() != 0 && fragment->id() <= kMaxFragmentId) ids.add(fragment->id());
  }
  return ids;
}

/// Refuses a fragment id that any index bitmap or reuse record still names. A new fragment under a
/// removed one's id would be taken for indexed.
absl::Status check_unknown_to_indices(const Bitmap& ids, const IndexList& indices,
                                      const Ledger& ledger) {
  if (ids.empty()) return absl::OkStatus();
  Bitmap known = ledger.mentioned();
  for (const auto& entry : indices) {
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(entry));
    if (coverage) known |= *coverage;
  }
  if (!known.intersects(ids)) return absl::OkStatus();
  return stale("new fragment id %d has been used before", (known & ids).min());
}

bool may_rewrite_in_place(const pb::Transaction& transaction) {
  return transaction.has_merge() || transaction.has_data_replacement() ||
         !transaction.update().updated_fragments().empty();
}

absl::Status change_segments(Draft& draft, const pb::CreateIndex& change, const FileLookup& files) {
  Ledger ledger;
  if (!std::ranges::all_of(change.new_indices(), is_system_entry)) {
    ASSIGN_OR_RETURN(ledger, Ledger::load(draft.header, find_reuse_entry(draft.indices), files));
  }
  RETURN_IF_ERROR(create_index(draft.indices, change));
  const Bitmap live = draft.fragments().ids();
  for (const auto& segment : change.new_indices()) {
    RETURN_IF_ERROR(check_no_overlap(segment, draft.indices, ledger, live));
  }
  return absl::OkStatus();
}

absl::Status apply_create_index(Draft& draft, const pb::CreateIndex& change,
                                const FileLookup& files) {
  if (!replaces_reuse_entry(change, draft.indices)) return change_segments(draft, change, files);
  const auto history = [&] {
    return load_history(draft.header, find_reuse_entry(draft.indices), files);
  };
  ASSIGN_OR_RETURN(const pb::ReuseHistory before, history());
  RETURN_IF_ERROR(change_segments(draft, change, files));
  const auto after = history();
  if (!after.ok()) return blame_caller(after.status());
  return blame_caller(withdraw_trimmed_records(draft.indices, before, *after, draft.warnings));
}

/// Drops the segments that cover no live fragment. With a reuse history none is dropped, because
/// the retired ids in a bitmap may stand for live fragments.
absl::Status retain_useful_segments(Draft& draft) {
  if (!has_sibling_segments(draft.indices) || find_reuse_entry(draft.indices) != nullptr) {
    return absl::OkStatus();
  }
  return drop_dead_segments(draft.indices,
                            [&draft](std::uint32_t id) { return draft.find(id) != nullptr; });
}

}  // namespace

absl::Status prepare_index_list(Draft& draft, const pb::Transaction& transaction,
                                const ApplyContext& context) {
  RETURN_IF_ERROR(check_write_gate(
      draft.header, draft.indices, transaction,
      {.supplied = context.reuse_entry, .keeps_order = context.ordered_survivors != nullptr}));
  if (draft.indices.empty()) return absl::OkStatus();

  std::optional<FieldTree> schema;
  RewriteList rewrites;
  if (may_rewrite_in_place(transaction)) {
    rewrites = suspected_rewrites(transaction, schema.emplace(draft.header.fields()),
                                  [&draft](std::uint64_t id) { return draft.find(id); });
  }
  const Bitmap chosen_ids = chosen_fragment_ids(transaction);
  // Most commits stop here, and so never decode the history.
  if (rewrites.empty() && chosen_ids.empty() && !transaction.has_rewrite() &&
      !replaces_reuse_entry(transaction.create_index(), draft.indices)) {
    return absl::OkStatus();
  }

  ASSIGN_OR_RETURN(const Ledger ledger, Ledger::load(draft.header, find_reuse_entry(draft.indices),
                                                     context.external_file));
  RETURN_IF_ERROR(check_unknown_to_indices(chosen_ids, draft.indices, ledger));
  const Lineage lineage{has_tagged_entry(draft.indices), &ledger};
  if (!lineage.exists) RETURN_IF_ERROR(translate_legacy_bitmaps(draft.indices, ledger));
  if (!schema) return absl::OkStatus();
  return withdraw_in_place_rewrites(draft.indices, rewrites, *schema,
                                    lineage.exists ? draft.fragments().ids() : Bitmap(), lineage,
                                    draft.warnings);
}

absl::Status update_index_list(Draft& draft, const pb::Transaction& transaction,
                               const MovedRows& moved, const ApplyContext& context) {
  switch (transaction.operation_case()) {
    case Kind::kCreateIndex:
      return apply_create_index(draft, transaction.create_index(), context.external_file);
    case Kind::kRewrite:
      return rewrite_index_list(draft, transaction.rewrite(), context);
    case Kind::kUpdateMemWalState:
      return record_compacted_sstables(draft.indices,
                                       transaction.update_mem_wal_state().compacted_sstables(),
                                       entry_stamp_of(draft));
    case Kind::kUpdate:
      RETURN_IF_ERROR(cover_moved_rows(draft.indices, moved, transaction.update()));
      RETURN_IF_ERROR(retain_useful_segments(draft));
      return record_compacted_sstables(draft.indices, transaction.update().compacted_sstables(),
                                       entry_stamp_of(draft));
    case Kind::kMerge:
    case Kind::kProject:
      drop_segments_of_missing_fields(draft.indices, FieldTree(draft.header.fields()));
      return retain_useful_segments(draft);
    case Kind::kDeletion:
      return retain_useful_segments(draft);
    default:
      return absl::OkStatus();
  }
}

EntryStamp entry_stamp_of(Draft& draft) {
  return {draft.version(), [&draft] { return draft.new_uuid(); }};
}

std::vector<std::string> external_files(const TableState& head, const pb::Transaction& transaction,
                                        const ApplyContext& context) {
  std::set<std::string> paths;
  const auto add = [&](const pb::IndexMetadata* entry) {
    if (entry == nullptr) return;
    if (auto path = external_history_path(head.header, *entry)) paths.insert(*std::move(path));
  };
  const pb::IndexMetadata* current = find_reuse_entry(head.indices);
  if (current != nullptr &&
      (transaction.has_rewrite() || transaction.has_create_index() ||
       may_rewrite_in_place(transaction) || !chosen_fragment_ids(transaction).empty())) {
    add(current);
  }
  add(find_entry(transaction.create_index().new_indices(), kReuseEntryName));
  add(context.reuse_entry);
  if (context.reuse_entry != nullptr && is_tagged_entry(*context.reuse_entry) &&
      context.read_state != nullptr) {
    add(find_reuse_entry(context.read_state->indices));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace tiltyard::core
