#pragma once

#include "tiltyard/options.h"

namespace tiltyard::core {

/// A reading of a steady clock. Code in `core` never reads one: it is told the time.
using Instant = Duration;

}  // namespace tiltyard::core
