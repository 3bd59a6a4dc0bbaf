// What a Rewrite does to the index list.
//
// Its rows have new addresses, and a segment goes on covering them in one of three ways: it knows
// them by stable row id, the job remapped it, or a reuse record tells readers where they went.
#pragma once

#include <absl/status/status.h>

#include "core/manifest/apply.h"

namespace tiltyard::core {

/// `prepare_index_list` must have run, and `rewrite` must have been applied to the fragments.
absl::Status rewrite_index_list(Draft& draft, const pb::Rewrite& rewrite,
                                const ApplyContext& context);

}  // namespace tiltyard::core
