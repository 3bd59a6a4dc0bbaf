// The rules of the conflict matrix that concern indices and the MemWAL. The numbers are those of
// docs/operations.md.
#pragma once

#include "core/resolve/verdict.h"

namespace tiltyard::core {

/// 7. Update or UpdateMemWalState, against either or a CreateIndex.
Verdict shards_advance(const Race& race);
/// 9 and 12. CreateIndex against Update, DataReplacement or Merge.
Verdict index_over_new_values(const Race& race);
/// 10. CreateIndex against CreateIndex.
Verdict index_over_index(const Race& race);
/// 11. CreateIndex against Rewrite.
Verdict index_over_rewrite(const Race& race);
/// 12. Merge against CreateIndex.
Verdict merge_over_index(const Race& race);
/// 13. CreateIndex against UpdateMemWalState.
Verdict index_over_mem_wal(const Race& race);
/// 14. Rewrite against CreateIndex.
Verdict rewrite_over_index(const Race& race);
/// 15. Rewrite against Rewrite.
Verdict rewrite_over_rewrite(const Race& race);
/// 17. DataReplacement against CreateIndex.
Verdict replacement_over_index(const Race& race);

}  // namespace tiltyard::core
