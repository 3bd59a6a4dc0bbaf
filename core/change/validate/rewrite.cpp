// Rewrite, which must move rows without losing or changing any.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/change/validate/fragment_checks.h"
#include "core/change/validate/operations.h"
#include "core/format/row_ids.h"

namespace tiltyard::core {
namespace {

using IdRuns = std::vector<RowIds::Run>;

absl::Status check_row_counts(const pb::RewriteGroup& group) {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  for (const auto& [fragments, live] :
       {std::pair(&group.old_fragments(), &before), std::pair(&group.new_fragments(), &after)}) {
    for (const pb::DataFragment& fragment : *fragments) {
      const std::uint64_t deleted = fragment.deletion_file().num_deleted_rows();
      // Old writers left `num_deleted_rows` out. The rows are counted again once the deletion files
      // have been read.
      if (fragment.has_deletion_file() && deleted == 0) return absl::OkStatus();
      *live += fragment.physical_rows() - std::min(deleted, fragment.physical_rows());
    }
  }
  if (before == after) return absl::OkStatus();
  return invalid("its old fragments have %d live rows, but its new ones %d", before, after);
}

/// The runs of the fragments' row ids, in order of id.
absl::StatusOr<IdRuns> sorted_id_runs(const std::vector<pb::DataFragment>& fragments) {
  IdRuns runs;
  for (const pb::DataFragment& fragment : fragments) {
    ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
    runs.insert(runs.end(), ids.runs().begin(), ids.runs().end());
  }
  std::ranges::sort(runs, {}, &RowIds::Run::first);
  return runs;
}

/// Refuses a new row id that repeats, or that no old row had.
absl::Status check_ids_carried_over(const IdRuns& old_runs, const IdRuns& new_runs) {
  auto old_run = old_runs.begin();
  std::uint64_t taken_end = 0;
  for (const auto& run : new_runs) {
    if (run.first < taken_end) return invalid("row id %d is given twice", run.first);
    taken_end = run.first + run.count;
    for (std::uint64_t id = run.first; id < taken_end; id = old_run->first + old_run->count) {
      while (old_run != old_runs.end() && old_run->first + old_run->count <= id) ++old_run;
      if (old_run == old_runs.end() || old_run->first > id) {
        return invalid("row id %d is in none of its old fragments", id);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status check_brought_lineage(const pb::RewriteGroup& group,
                                   const std::vector<pb::DataFragment>& old_fragments) {
  ASSIGN_OR_RETURN(const IdRuns old_runs, sorted_id_runs(old_fragments));
  for (const pb::DataFragment& fragment : group.new_fragments()) {
    RETURN_IF_ERROR(blame_caller(created_at_of(fragment).status()));
    RETURN_IF_ERROR(blame_caller(last_updated_at_of(fragment).status()));
  }
  const auto new_runs =
      sorted_id_runs({group.new_fragments().begin(), group.new_fragments().end()});
  if (!new_runs.ok()) return blame_caller(new_runs.status());
  return check_ids_carried_over(old_runs, *new_runs);
}

absl::Status check_keeps_columns(const pb::DataFragment& made,
                                 const std::set<std::int32_t>& columns, const FieldTree& schema) {
  std::set<std::int32_t> lost = columns;
  for (const pb::DataFile& file : made.files()) {
    for (const std::int32_t id : file.fields()) lost.erase(id);
  }
  if (lost.empty()) return absl::OkStatus();
  return invalid("%s lacks the column %s, which an old fragment has", made.files(0).path(),
                 schema.path(*lost.begin()));
}

absl::Status check_rewrite_group(const pb::RewriteGroup& group, const FragmentChecker& checker,
                                 const TableState& read) {
  if (group.old_fragments().empty()) return invalid("it has no old fragments");
  std::vector<pb::DataFragment> old_fragments;
  for (const pb::DataFragment& fragment : group.old_fragments()) {
    ASSIGN_OR_RETURN(old_fragments.emplace_back(), fragment_as_read(read, fragment));
  }
  std::set<std::int32_t> columns;
  for (const pb::DataFragment& fragment : old_fragments) {
    for_each_data_file(fragment, [&](const pb::DataFile& file) {
      std::ranges::copy_if(file.fields(), std::inserter(columns, columns.end()),
                           [&](std::int32_t id) { return checker.schema().is_column(id); });
    });
  }
  for (const pb::DataFragment& fragment : group.new_fragments()) {
    RETURN_IF_ERROR(checker.check_new_fragment(fragment));
    RETURN_IF_ERROR(check_keeps_columns(fragment, columns, checker.schema()));
    if (fragment.has_deletion_file() && fragment.id() == 0) {
      return invalid("a new fragment with a deletion file needs a reserved id");
    }
  }
  RETURN_IF_ERROR(check_row_counts(group));
  if (!read.stable_row_ids() || !brings_lineage(group)) return absl::OkStatus();
  return check_brought_lineage(group, old_fragments);
}

}  // namespace

absl::Status validate_rewrite(const pb::Rewrite& rewrite, const TableState& read) {
  if (!rewrite.old_fragments().empty() || !rewrite.new_fragments().empty()) {
    return invalid("the Rewrite lists fragments outside its groups");
  }
  const FragmentChecker checker(read.header, read.header.fields());
  std::set<std::uint64_t> ids;
  for (int i = 0; i < rewrite.groups_size(); ++i) {
    const pb::RewriteGroup& group = rewrite.groups(i);
    RETURN_IF_ERROR(
        about(absl::StrFormat("group %d", i), check_rewrite_group(group, checker, read)));
    for (const pb::DataFragment& fragment : group.old_fragments()) {
      if (!ids.insert(fragment.id()).second) {
        return invalid("the Rewrite lists fragment %d twice", fragment.id());
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
