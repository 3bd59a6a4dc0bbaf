// The guards and rules of the conflict matrix that concern the schema, config and bases. The
// numbers are those of docs/operations.md.
#pragma once

#include "core/resolve/verdict.h"

namespace tiltyard::core {

/// G1. A change of nullability, against new values; whichever came first.
Verdict nullability_guard(const Race& race);
/// G2 and G3. A new or restored schema, against a change of its metadata; whichever came first.
Verdict metadata_guard(const Race& race);

/// 1. Append against Merge.
Verdict append_over_merge(const Race& race);
/// 6. Update or DataOverlay against Project.
Verdict values_over_project(const Race& race);
/// 8. Overwrite against Overwrite or UpdateConfig.
Verdict overwrite_over_config(const Race& race);
/// 19. DataReplacement against Project.
Verdict replacement_over_project(const Race& race);
/// 21. UpdateConfig against Overwrite or UpdateConfig.
Verdict config_over_config(const Race& race);
/// 22. UpdateBases against UpdateBases.
Verdict bases_over_bases(const Race& race);
/// 23. Append or CreateIndex against Project.
Verdict append_over_project(const Race& race);
/// 26. Merge against Append or Delete.
Verdict merge_over_rows(const Race& race);

}  // namespace tiltyard::core
