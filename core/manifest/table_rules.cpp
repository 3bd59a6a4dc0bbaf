#include "core/manifest/table_rules.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/manifest/scannable.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

bool is_marked_blob(const pb::Field& field) {
  return !field.metadata().empty() && field.metadata().contains("lance-encoding:blob");
}

/// The fields that `after` calls blobs and `before` did not.
FieldIds newly_marked_blobs(const Fields& before, const Fields& after) {
  FieldIds marked;
  for (const pb::Field& field : after) {
    if (!is_marked_blob(field)) continue;
    const auto earlier = std::ranges::find(before, field.id(), &pb::Field::id);
    if (earlier != before.end() && !fills_one_column(*earlier)) marked.push_back(field.id());
  }
  return marked;
}

/// The fragments to which the operation may have given data files.
std::vector<std::uint64_t> fragments_given_files(const pb::Transaction& applied) {
  std::vector<std::uint64_t> ids;
  for (const pb::DataFragment* fragment : new_fragments(applied)) ids.push_back(fragment->id());
  for (const auto& fragment : applied.update().updated_fragments()) ids.push_back(fragment.id());
  for (const auto& group : applied.data_replacement().replacements()) {
    ids.push_back(group.fragment_id());
  }
  return ids;
}

/// Judges fragments of a draft by its schema.
class FragmentRules {
 public:
  /// The fragments' files were written for the schema `written_for`.
  FragmentRules(const Draft& draft, const Fields& written_for)
      : base_(draft.base()),
        checker_(draft.header, draft.header.fields()),
        new_blobs_(newly_marked_blobs(written_for, draft.header.fields())) {}

  absl::Status check(const pb::DataFragment& fragment) const {
    RETURN_IF_ERROR(check_keeps_a_column(fragment));
    RETURN_IF_ERROR(check_blobs_were_written_so(fragment));
    return check_stays_scannable(fragment);
  }

  absl::Status check_stays_scannable(const pb::DataFragment& fragment) const {
    absl::Status status = check_scannable(fragment, checker_);
    if (status.ok()) return status;
    const auto before = base_.fragments.find(fragment.id());
    const bool inherited =
        before && !check_scannable(*before, {base_.header, base_.header.fields()}).ok();
    return inherited ? absl::OkStatus() : status;
  }

 private:
  /// Lance's next change of the schema drops each file that holds no column, and it cannot scan a
  /// fragment that has none left.
  absl::Status check_keeps_a_column(const pb::DataFragment& fragment) const {
    if (stores_a_column(fragment, checker_.schema())) return absl::OkStatus();
    const auto before = base_.fragments.find(fragment.id());
    if (before && !stores_a_column(*before, FieldTree(base_.header.fields()))) {
      return absl::OkStatus();
    }
    return invalid("fragment %d would be left without a data file that holds a column%s",
                   fragment.id(), before ? "; delete its rows first" : "");
  }

  absl::Status check_blobs_were_written_so(const pb::DataFragment& fragment) const {
    for (const pb::DataFile& file : fragment.files()) {
      const auto blob = std::ranges::find_first_of(new_blobs_, file.fields());
      if (blob == new_blobs_.end()) continue;
      return invalid("Lance cannot scan %s as a blob, since data file %s does not hold it as one",
                     checker_.schema().path(*blob), file.path());
    }
    return absl::OkStatus();
  }

  const TableState& base_;
  FragmentChecker checker_;
  FieldIds new_blobs_;
};

absl::Status check_under_new_schema(const Draft& draft, const pb::Transaction& applied) {
  const Fields& before = draft.base().header.fields();
  const Fields& after = draft.header.fields();
  if (check_primary_key(FieldTree(before)).ok() || applied.has_overwrite()) {
    RETURN_IF_ERROR(check_primary_key(FieldTree(after)));
  }
  const FragmentRules rules(draft, applied.has_overwrite() ? after : before);
  absl::Status status;
  draft.fragments().for_each([&](const pb::DataFragment& fragment) {
    // A restored version is taken as it was, provided that Lance can read it.
    status.Update(applied.has_restore() ? rules.check_stays_scannable(fragment)
                                        : rules.check(fragment));
  });
  return status;
}

}  // namespace

absl::Status check_table_rules(const Draft& draft, const pb::Transaction& applied,
                               const TableState* read) {
  if (applied.has_merge() || applied.has_project() || applied.has_overwrite() ||
      applied.has_restore() || !applied.update_config().field_metadata_updates().empty()) {
    return check_under_new_schema(draft, applied);
  }
  const std::vector<std::uint64_t> ids = fragments_given_files(applied);
  if (ids.empty()) return absl::OkStatus();
  const Fields& written_for = (read != nullptr ? read->header : draft.header).fields();
  const FragmentRules rules(draft, written_for);
  absl::Status status;
  for (const std::uint64_t id : ids) {
    if (const pb::DataFragment* fragment = draft.find(id)) status.Update(rules.check(*fragment));
  }
  if (status.ok() || std::ranges::equal(written_for, draft.header.fields(), same)) return status;
  return stale("the schema has changed since the transaction read it, and %s", status.message());
}

}  // namespace tiltyard::core
