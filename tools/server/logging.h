// The server's log, on the standard error.
#pragma once

#include <string>
#include <string_view>

#include "tiltyard/options.h"

namespace tiltyard::server {

/// Sets spdlog up, and sends gRPC's own log messages through it.
void start_logging(const std::string& level);
void log_from_library(Severity severity, std::string_view message);

}  // namespace tiltyard::server
