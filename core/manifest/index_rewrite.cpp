#include "core/manifest/index_rewrite.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/index/create_index.h"
#include "core/index/deferral.h"
#include "core/index/follow_rewrite.h"
#include "core/index/reuse_entry.h"
#include "core/index/supplied_records.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"
#include "core/index/write_gate.h"

namespace tiltyard::core {
namespace {

/// Updates the index list for a Rewrite on a table without stable row ids, whose indices know rows
/// by address.
class AddressRewrite {
 public:
  AddressRewrite(Draft& draft, const pb::Rewrite& rewrite, const ApplyContext& context,
                 pb::ReuseHistory history)
      : draft_(draft), rewrite_(rewrite), context_(context), history_(std::move(history)) {}

  /// For a job that brought no reuse entry. Segments that it remapped take their new files. For the
  /// others a reuse record is written, where that is safe.
  absl::Status remap_or_defer() {
    ASSIGN_OR_RETURN(const Ledger ledger, Ledger::of(history_));
    const IndexList before = draft_.indices;
    RETURN_IF_ERROR(follow_remapped_segments(draft_.indices, rewrite_, ledger,
                                             FieldTree(draft_.header.fields()), draft_.warnings));
    RETURN_IF_ERROR(check_distinct_entries(draft_.indices));
    // A segment with new files holds no old address, so a record does not concern it.
    IndexList unmapped;
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (same(before[i], draft_.indices[i])) unmapped.push_back(before[i]);
    }
    ASSIGN_OR_RETURN(const auto records,
                     defer_remapping(unmapped, rewrite_, context_.ordered_survivors, draft_.header,
                                     draft_.warnings));
    if (records.empty()) return absl::OkStatus();
    return install_entry(with_legacy_records(entry_base(), records));
  }

  absl::Status take_legacy_records() {
    ASSIGN_OR_RETURN(const pb::ReuseHistory supplied, supplied_history());
    ASSIGN_OR_RETURN(const auto offered, supplied_legacy_records(supplied, rewrite_));
    ASSIGN_OR_RETURN(const auto records,
                     accept_deferral(draft_.indices, rewrite_, offered,
                                     FieldTree(draft_.header.fields()), draft_.warnings));
    if (records.empty()) return absl::OkStatus();
    return install_entry(with_legacy_records(entry_base(), records));
  }

  /// For a table that has a tagged history, or a job that starts one.
  absl::Status append_transitions() {
    ASSIGN_OR_RETURN(const auto transitions, context_.reuse_entry != nullptr
                                                 ? transitions_of_job()
                                                 : transitions_of_order());
    RETURN_IF_ERROR(check_transitions_of(transitions, rewrite_));
    RETURN_IF_ERROR(check_no_group_became_mixed());
    return install_entry(with_transitions(entry_base(), transitions, rewrite_, draft_.indices));
  }

 private:
  using Transitions = std::vector<pb::ReuseTransition>;

  /// Bitmaps keep retired ids here. So another commit can change what covers a group without naming
  /// any of its fragments, and no conflict rule sees that.
  absl::Status check_no_group_became_mixed() const {
    const TableState* read = context_.read_state;
    if (read == nullptr || std::ranges::equal(read->indices, draft_.indices, same))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(const Ledger ledger, Ledger::of(history_));
    absl::Status status = check_no_group_is_mixed(rewrite_, draft_.indices, ledger);
    if (!absl::IsInvalidArgument(status)) return status;
    return stale("the indices have changed, and %s", status.message());
  }

  absl::StatusOr<pb::ReuseHistory> supplied_history() const {
    auto history = load_history(draft_.header, context_.reuse_entry, context_.external_file);
    if (!history.ok()) return blame_caller(about("reuse_entry", history.status()));
    return history;
  }

  absl::StatusOr<Transitions> transitions_of_job() const {
    ASSIGN_OR_RETURN(const pb::ReuseHistory supplied, supplied_history());
    if (is_tagged_entry(*context_.reuse_entry)) {
      const TableState& read =
          context_.read_state != nullptr ? *context_.read_state : draft_.base();
      ASSIGN_OR_RETURN(
          const pb::ReuseHistory as_read,
          load_history(read.header, find_reuse_entry(read.indices), context_.external_file));
      return supplied_transitions(supplied, as_read);
    }
    // The table has become tagged since the job read it.
    ASSIGN_OR_RETURN(const auto records, supplied_legacy_records(supplied, rewrite_));
    Transitions transitions;
    std::ranges::transform(records, std::back_inserter(transitions), as_transition);
    return transitions;
  }

  absl::StatusOr<Transitions> transitions_of_order() const {
    // The write gate refuses a Rewrite that needs transitions but has no entry and no proof of
    // order.
    INVARIANT(context_.ordered_survivors != nullptr);
    Transitions transitions;
    for (const auto& group : rewrite_.groups()) {
      const auto record = ordered_record(group, *context_.ordered_survivors);
      if (!record) {
        return unsupported("a reuse record of fragments %s, which are empty or not in order of id",
                           absl::FormatStreamed(fragment_ids(group.old_fragments())));
      }
      transitions.push_back(as_transition(*record));
    }
    return transitions;
  }

  ReuseEntryBase entry_base() {
    return {std::move(history_), draft_.base().header.version(), draft_.new_uuid()};
  }

  absl::Status install_entry(absl::StatusOr<NewReuseEntry> made) {
    RETURN_IF_ERROR(made.status());
    std::erase_if(draft_.indices, is_reuse_entry);
    draft_.indices.push_back(std::move(made->entry));
    if (auto& file = made->file) draft_.new_files.push_back(*std::move(file));
    return absl::OkStatus();
  }

  Draft& draft_;
  const pb::Rewrite& rewrite_;
  const ApplyContext& context_;
  pb::ReuseHistory history_;  // The head's.
};

}  // namespace

absl::Status rewrite_index_list(Draft& draft, const pb::Rewrite& rewrite,
                                const ApplyContext& context) {
  const pb::IndexMetadata* supplied = context.reuse_entry;
  if (draft.base().stable_row_ids()) {
    if (supplied != nullptr) return invalid("reuse_entry: a table with stable row ids takes none");
    return follow_stable_row_ids(draft.indices, rewrite, FieldTree(draft.header.fields()),
                                 draft.warnings);
  }
  if (supplied != nullptr && !rewrite.rewritten_indices().empty()) {
    return invalid("a Rewrite brings either a reuse entry or rewritten_indices, not both");
  }

  ASSIGN_OR_RETURN(
      pb::ReuseHistory history,
      load_history(draft.header, find_reuse_entry(draft.indices), context.external_file));
  AddressRewrite moves(draft, rewrite, context, std::move(history));
  const bool tagged = has_tagged_entry(draft.indices);
  if (supplied != nullptr) {
    return tagged || is_tagged_entry(*supplied) ? moves.append_transitions()
                                                : moves.take_legacy_records();
  }
  if (!tagged) return moves.remap_or_defer();
  ASSIGN_OR_RETURN(const bool needed, rewrite_needs_transitions(draft.indices, rewrite));
  return needed ? moves.append_transitions() : absl::OkStatus();
}

}  // namespace tiltyard::core
