#include "tiltyard/release.h"

namespace tiltyard {

std::string_view release() { return TILTYARD_RELEASE; }

}  // namespace tiltyard
