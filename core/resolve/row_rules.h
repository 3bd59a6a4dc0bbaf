// The rules of the conflict matrix that concern rows and fragments. The numbers are those of
// docs/operations.md.
#pragma once

#include "core/resolve/verdict.h"

namespace tiltyard::core {

/// 2. Delete or Update, against either.
Verdict rows_over_rows(const Race& race);
/// 3. A Rewrite or a DataReplacement, against what changes the same fragments.
Verdict fragments_overlap(const Race& race);
/// 4. Update against Append or Update.
Verdict keys_collide(const Race& race);
/// 5. Update against DataOverlay.
Verdict update_over_overlay(const Race& race);
/// 16. DataReplacement against Delete or Update.
Verdict replacement_over_rows(const Race& race);
/// 18. DataReplacement against DataReplacement.
Verdict replacement_over_replacement(const Race& race);
/// 20. DataOverlay against Delete or Update.
Verdict overlay_over_rows(const Race& race);
/// 24. Delete or Update against Rewrite.
Verdict rows_over_rewrite(const Race& race);
/// 25. Rewrite against Delete or Update.
Verdict rewrite_over_rows(const Race& race);

}  // namespace tiltyard::core
