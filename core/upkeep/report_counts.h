// The counts of an `UpkeepReport`, under the names that JSON and the metrics give them.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "tiltyard/upkeep.h"

namespace tiltyard::core {

inline constexpr std::array<std::pair<const char*, std::uint64_t UpkeepReport::*>, 6>
    kUpkeepCounts = {{
        {"merges", &UpkeepReport::merges},
        {"fragments_merged", &UpkeepReport::fragments_merged},
        {"barriers", &UpkeepReport::barriers},
        {"versions_expired", &UpkeepReport::versions_expired},
        {"files_removed", &UpkeepReport::files_removed},
        {"log_segments_removed", &UpkeepReport::log_segments_removed},
    }};

}  // namespace tiltyard::core
