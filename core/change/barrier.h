// A barrier is a version that changes nothing, and that Lance sees as a Merge.
//
// A stock writer checks the versions that it finds above its own, and does not notice missing ones.
// But it starts again from the head when it meets a Merge. So versions can be removed below a
// barrier. In our log a barrier is an empty UpdateConfig, which conflicts with nothing.
#pragma once

#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The property of each transaction that upkeep commits, and its values.
inline constexpr const char* kUpkeepProperty = "tiltyard.upkeep";
inline constexpr const char* kBarrier = "barrier";
inline constexpr const char* kMergeOfFragments = "merge";

template <class Properties>
bool has_barrier_property(const Properties& properties) {
  const auto found = properties.find(kUpkeepProperty);
  return found != properties.end() && found->second == kBarrier;
}

/// Of a submission or a record of the log, with its one operation.
template <class Properties>
bool is_barrier(const Properties& properties, const pb::Transaction& operation) {
  return has_barrier_property(properties) && operation.has_update_config() &&
         operation.update_config().ByteSizeLong() == 0;
}

}  // namespace tiltyard::core
