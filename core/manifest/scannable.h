// What Lance needs of a schema and its fragments in order to scan them. Lance does not check these
// when it commits, so each can be broken by a commit that succeeds.
#pragma once

#include <absl/status/status.h>

#include "core/change/validate/fragment_checks.h"
#include "core/table/schema.h"

namespace tiltyard::core {

/// Refuses a primary key with a field that is no leaf, lies in a list, or may be null.
absl::Status check_primary_key(const FieldTree& schema);

/// Refuses a fragment whose data files Lance could not read under the checker's schema.
absl::Status check_scannable(const pb::DataFragment& fragment, const FragmentChecker& checker);

}  // namespace tiltyard::core
