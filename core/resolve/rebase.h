// Carries a change over everything that it missed.
#pragma once

#include <variant>

#include "core/resolve/history.h"
#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// The change as it must be applied after all of `history`, or its conflict with the first entry
/// that it cannot follow. The history must reach the change's read version.
///
/// A Delete sheds the rows that others deleted first, and a Delete or an Update follows its rows
/// through each Rewrite.
std::variant<ChangePtr, Outcome> rebase(const ChangePtr& change, const History& history,
                                        const TableState& head);

}  // namespace tiltyard::core
