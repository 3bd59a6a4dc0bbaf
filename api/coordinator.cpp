#include "tiltyard/coordinator.h"

#include <system_error>
#include <utility>

#include "api/runtime.h"
#include "core/base/status.h"

namespace tiltyard {
namespace {

constexpr std::size_t kMaxThreadsOfAKind = 1024;

}  // namespace

absl::StatusOr<Coordinator> Coordinator::start(CoordinatorOptions options) {
  for (const auto& [name, threads] : {std::pair("actor_threads", options.actor_threads),
                                      std::pair("io_threads", options.io_threads)}) {
    if (threads == 0 || threads > kMaxThreadsOfAKind)
      return core::invalid("%s must be from 1 to %d", name, kMaxThreadsOfAKind);
  }
  try {
    ASSIGN_OR_RETURN(std::unique_ptr<api::Platform> platform, api::start_platform(options));
    return Coordinator(std::make_shared<api::Runtime>(std::move(platform), std::move(options)));
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(std::string("cannot start threads: ") + error.what());
  }
}

Coordinator::Coordinator(std::shared_ptr<api::Runtime> runtime) : runtime_(std::move(runtime)) {}

Coordinator::Coordinator(Coordinator&& other) noexcept = default;

Coordinator& Coordinator::operator=(Coordinator&& other) noexcept {
  Coordinator replaced(std::move(other));
  std::swap(runtime_, replaced.runtime_);
  return *this;
}

Coordinator::~Coordinator() { close(); }

absl::StatusOr<Table> Coordinator::open(std::string_view location, const TableOptions& options) {
  const auto runtime = runtime_;
  if (!runtime) return absl::CancelledError("the coordinator was moved from");
  ASSIGN_OR_RETURN(auto table, runtime->open(location, options));
  return Table(std::move(table));
}

void Coordinator::close(Duration grace) {
  // A callback may destroy this object meanwhile.
  if (const auto runtime = runtime_) runtime->close(grace);
}

void Coordinator::close_table(const Table& table, Duration grace) {
  if (const auto runtime = runtime_) runtime->close_table(table.table_, grace);
}

absl::Status Coordinator::drop_table(std::string_view location, const TableOptions& options) {
  const auto runtime = runtime_;
  if (!runtime) return absl::CancelledError("the coordinator was moved from");
  return runtime->drop_table(location, options);
}

}  // namespace tiltyard
