#include "core/manifest/provisional_ids.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"
#include "core/format/row_ids.h"
#include "core/manifest/operations/row_lineage.h"

namespace tiltyard::core {
namespace {

/// Moves the ids from `from` on, so that they start at `to`.
RowIds shifted(const RowIds& ids, std::uint64_t from, std::uint64_t to) {
  RowIds result;
  for (const auto& run : ids.runs()) {
    const std::uint64_t kept = run.first < from ? std::min(run.count, from - run.first) : 0;
    result.append(run.first, kept);
    if (kept < run.count) result.append(run.first + kept - from + to, run.count - kept);
  }
  return result;
}

}  // namespace

NextIds next_ids(const Draft& draft) {
  return {.fragment = draft.next_fragment_id(), .row = draft.header.next_row_id()};
}

Change with_final_ids(Change staged, NextIds first, const Draft& draft) {
  const ProvisionalIds provisional = std::exchange(staged.provisional, std::nullopt).value();
  for (const auto& [id, offsets] : provisional.rows) {
    INVARIANT(id >= provisional.first.fragment);
    const pb::DataFragment& fragment = draft.at(id - provisional.first.fragment + first.fragment);
    staged.rows[fragment.id()] = offsets;
    staged.seen[fragment.id()] = fragment;
  }
  if (!staged.transaction.has_update() || !has_stable_row_ids(draft)) return staged;
  for (auto& fragment : *staged.transaction.mutable_update()->mutable_new_fragments()) {
    const RowIds brought = parse_row_ids(fragment.inline_row_ids()).value();
    fragment.set_inline_row_ids(serialize(shifted(brought, provisional.first.row, first.row)));
  }
  return staged;
}

}  // namespace tiltyard::core
