// The model: what a step does to rows, and when it must or may be refused. It knows nothing of
// deletion files, groups or rebasing.
#pragma once

#include <algorithm>
#include <cstdint>

#include "simulations/model/history.h"

namespace tiltyard::sim {

template <class Set, class Other>
bool overlap(const Set& a, const Other& b) {
  return std::ranges::any_of(a, [&](const auto& element) { return b.contains(element); });
}

/// Whether a table of these columns must take the row write. One that has none does not exist.
bool fits(const RowWrite& write, const Columns& columns);
/// Whether the step may be refused on `version` because a tagged reuse history cannot record it.
bool is_barred_by_tagged_history(const Step& step, const Scan& version);
/// The step that a row write comes to on `contents`, which are `parent`'s after earlier steps.
Step resolve_row_write(const Step& step, const TableVersion& parent, const Contents& contents);

/// Applies a step as part of version `version`.
void apply_step(const Step& step, std::uint64_t version, Contents& contents);

/// Whether committing the later step would lose or undo what the earlier one did. The rows alone
/// need not show that, so it is checked apart from them.
bool must_conflict(const Encounter& encounter);

/// The conflict that the rules allow. Any other is needless.
enum class Allowed : std::uint8_t { kNone, kRetryable, kFinal, kEither };
Allowed allowed_conflict(const Encounter& encounter);

}  // namespace tiltyard::sim
