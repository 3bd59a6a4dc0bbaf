#include "tools/server/logging.h"

#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "tools/common/printable.h"

namespace tiltyard::server {

void start_logging(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tiltyard"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(level));
  gpr_set_log_function([](gpr_log_func_args* line) {
    spdlog::log(
        line->severity == GPR_LOG_SEVERITY_ERROR ? spdlog::level::warn : spdlog::level::debug,
        "gRPC: {}", tools::printable(line->message));
  });
}

void log_from_library(Severity severity, std::string_view message) {
  auto level = spdlog::level::info;
  if (severity == Severity::kWarning) level = spdlog::level::warn;
  if (severity == Severity::kError) level = spdlog::level::err;
  spdlog::log(level, "{}", tools::printable(message));
}

}  // namespace tiltyard::server
