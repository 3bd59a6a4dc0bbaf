#include "tools/server/server.h"

#include <chrono>
#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <absl/synchronization/mutex.h>
#include <prometheus/exposer.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "tiltyard/release.h"
#include "tools/common/printable.h"
#include "tools/server/commit_socket.h"
#include "tools/server/limits.h"
#include "tools/server/listener.h"
#include "tools/server/logging.h"
#include "tools/server/root_monitor.h"
#include "tools/server/service.h"
#include "tools/server/transport.h"

namespace tiltyard::server {
namespace {

/// Call this before any thread starts, since threads inherit the signal mask.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Writing the log to a pipe whose reader has gone must not end the server.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  return signals;
}

/// Linux can signal a parent's death, but does so as soon as the thread that forked has ended.
bool has_lost_parent(const Options& options) {
  return options.parent && std::cmp_not_equal(getppid(), *options.parent);
}

bool is_stop_pending(const Options& options) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1 ||
         has_lost_parent(options);
}

void await_stop(const sigset_t& signals, const Options& options, Access& access) {
  constexpr timespec kLookInterval{.tv_nsec = 100'000'000};
  while (!has_lost_parent(options)) {
    const int signal = sigtimedwait(&signals, nullptr, options.parent ? &kLookInterval : nullptr);
    if (signal == SIGINT || signal == SIGTERM) return;
    if (signal != SIGHUP) continue;
    if (const absl::Status status = access.reload(options); status.ok()) {
      spdlog::info("reloaded the token and the certificate");
    } else {
      spdlog::error("the token and the certificate stay as they were: {}",
                    tools::printable(std::string(status.message())));
    }
  }
}

TableOptions table_options(const Options& options) {
  const std::chrono::duration<double, std::milli> interval(options.publish_interval_ms);
  return {.storage = options.storage,
          .publish_interval = std::chrono::duration_cast<Duration>(interval),
          .max_yield = std::chrono::milliseconds(options.max_yield_ms),
          .max_in_flight = options.max_in_flight,
          .max_in_flight_bytes = options.max_in_flight_mib << 20,
          .others_keep_row_order = options.others_keep_row_order};
}

absl::StatusOr<std::unique_ptr<prometheus::Exposer>> expose(const std::shared_ptr<Metrics>& metrics,
                                                            Address address) {
  try {
    auto exposer = std::make_unique<prometheus::Exposer>(address.text());
    exposer->RegisterCollectable(metrics);
    address.port = static_cast<std::uint16_t>(exposer->GetListeningPorts().front());
    spdlog::info("metrics are at http://{}/metrics", address.text());
    return exposer;
  } catch (const std::exception&) {
    return absl::UnavailableError("cannot serve metrics on " + address.text());
  }
}

}  // namespace

absl::Status serve(const Options& options) {
  const sigset_t signals = block_signals();
  // Debian builds Abseil with this check on, and gRPC then pays for it at every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  start_logging(options.log_level);
  ASSIGN_OR_RETURN(const std::unique_ptr<Access> access, Access::from_options(options));
  ASSIGN_OR_RETURN(const Root root, Root::at(options.root, options.storage));
  ASSIGN_OR_RETURN(const Limits limits, Limits::for_this_process(options));
  ASSIGN_OR_RETURN(Coordinator coordinator,
                   Coordinator::start({.actor_threads = options.actor_threads,
                                       .io_threads = options.io_threads,
                                       .log_sink = log_from_library,
                                       .max_key_index_bytes = options.max_key_index_mib << 20}));
  TableCache cache(coordinator, root, table_options(options), limits.tables);
  Creations creations(root);
  Tables tables(cache, creations);
  Quota request_memory(limits.request_bytes);
  Codec codec(limits.message_bytes, request_memory);
  Health health(codec);
  auto tried = RootMonitor::try_root(root, [&options] { return is_stop_pending(options); });
  if (absl::IsCancelled(tried.status())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto monitor, std::move(tried));
  if (options.storage_check_seconds > 0) {
    monitor->start(std::chrono::seconds(options.storage_check_seconds),
                   std::bind_front(&Health::set_storage_works, &health));
  }
  const auto metrics = std::make_shared<Metrics>(cache, request_memory);
  Committer committer(tables, codec, health, *metrics);
  Service service(options, limits, *access, tables, codec, committer, health, *metrics);

  std::unique_ptr<prometheus::Exposer> exposer;
  if (access->metrics_address) {
    ASSIGN_OR_RETURN(exposer, expose(metrics, *access->metrics_address));
  }
  ASSIGN_OR_RETURN(auto listener, Listener::bind(access->address, limits.connections));
  std::optional<CommitSocket> commit_socket;
  if (options.commit_socket) {
    ASSIGN_OR_RETURN(Address address, Address::parse("unix-abstract:" + *options.commit_socket));
    ASSIGN_OR_RETURN(auto local_listener, Listener::bind(address, limits.connections));
    commit_socket.emplace(std::move(local_listener), committer, health);
  }
  std::optional<Transport> transport(std::in_place, limits, *access, std::move(listener), service,
                                     health);
  spdlog::info("the limits are {} connections, {} open tables and {} MiB for requests",
               limits.connections, limits.tables, limits.request_bytes / core::kMiB);
  spdlog::info("tiltyard {} serves {} on {}", release(), tools::printable(root.location()),
               access->address.text());

  await_stop(signals, options, *access);
  health.drain();
  spdlog::info("draining, for at most {} s", options.grace_seconds);
  coordinator.close(std::chrono::seconds(options.grace_seconds));
  commit_socket.reset();
  transport.reset();
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace tiltyard::server
