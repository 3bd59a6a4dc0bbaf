// The steps that operations share when they add or change fragments.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "core/manifest/draft.h"

namespace tiltyard::core {

/// A copy of a fragment that an operation changes. It is a conflict if the draft has lost it.
absl::StatusOr<pb::DataFragment> current_fragment(const Draft& draft, std::uint64_t id);

/// Numbers `fragment`, unless it has a reserved id, and puts it in the draft.
absl::Status add_fragment(Draft& draft, pb::DataFragment& fragment);

}  // namespace tiltyard::core
