// What this process uses.
#pragma once

#include <cstddef>

#include "tiltyard/options.h"

namespace tiltyard::tools {

double resident_mib();
double peak_resident_mib();
std::size_t thread_count();
Duration processor_time();

}  // namespace tiltyard::tools
