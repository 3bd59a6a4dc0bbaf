// An `UpkeepReport` as JSON.
#pragma once

#include "core/upkeep/report_counts.h"
#include "tiltyard/upkeep.h"
#include "tools/common/json.h"

namespace tiltyard::tools {

inline Json::Members upkeep_members(const UpkeepReport& report) {
  Json::Members members;
  for (const auto& [name, count] : core::kUpkeepCounts) members.emplace_back(name, report.*count);
  members.emplace_back("problems", Json::array_of(report.problems));
  return members;
}

}  // namespace tiltyard::tools
