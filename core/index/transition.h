// One record of a reuse history: a group of fragments, and those that took over their rows.
#pragma once

#include <absl/status/status.h>

#include "core/format/bitmap.h"
#include "tiltyard/system_index.pb.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The ids of some fragments or digests.
template <class Fragments>
Bitmap fragment_ids(const Fragments& fragments) {
  Bitmap ids;
  for (const auto& fragment : fragments) ids.add(fragment.id());
  return ids;
}

/// The old fragments of all its groups.
Bitmap retired_by(const pb::Rewrite& rewrite);

/// False if it has fields from a newer Lance, which may change what the rest of it means.
bool is_understood(const pb::ReuseTransition& transition);

/// Refuses a transition that contradicts itself.
absl::Status check_transition(const pb::ReuseTransition& transition);

/// Whether it lists exactly the group's fragments, in order, with their physical rows.
bool records_group(const pb::ReuseTransition& transition, const pb::RewriteGroup& group);

}  // namespace tiltyard::core
