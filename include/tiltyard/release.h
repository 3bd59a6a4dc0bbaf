#pragma once

#include <string_view>

namespace tiltyard {

/// The library's version, as "major.minor.patch".
std::string_view release();

}  // namespace tiltyard
