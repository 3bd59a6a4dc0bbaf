// Whether one change may follow another that it did not see.
#pragma once

#include "core/resolve/verdict.h"

namespace tiltyard::core {

Verdict judge(const Race& race);

}  // namespace tiltyard::core
