// The switch that guards each planted bug. Only the copies that bugs.cmake makes ever include it.
#pragma once

#include <string_view>

namespace tiltyard::sim {

/// The one bug that is switched on.
inline std::string_view planted_bug;

}  // namespace tiltyard::sim
