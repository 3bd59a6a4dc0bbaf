// The server's life: it starts, listens until it is told to stop, and drains.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <memory>
#include <utility>

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <prometheus/exposer.h>
#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tiltyard/release.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/server/logging.h"
#include "tools/server/service.h"

namespace tiltyard::server {
namespace {

using tools::ServeCommand;

/// Threads beyond those of calls, which wait for requests and refuse them.
constexpr int kSpareThreads = 64;
/// After the last outcome, for replies to leave. Idle streams are then cut off.
constexpr std::chrono::seconds kLastWords(1);

/// To be called before any thread starts, since threads inherit the mask.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A log whose reader has gone must not end the server.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  return signals;
}

TableOptions table_options(const ServeCommand& command) {
  const std::chrono::duration<double, std::milli> interval(command.publish_interval_ms);
  return {.storage = command.root.storage,
          .publish_interval = std::chrono::duration_cast<Duration>(interval),
          .max_yield = std::chrono::milliseconds(command.max_yield_ms),
          .max_in_flight = command.max_in_flight,
          .max_in_flight_bytes = command.max_in_flight_mib << 20,
          .others_keep_row_order = command.others_keep_row_order};
}

/// Fills in the address's port.
absl::StatusOr<std::unique_ptr<grpc::Server>> listen(const ServeCommand& command, Access& access,
                                                     Service& service) {
  const auto max_calls = static_cast<int>(command.max_calls);
  const std::size_t max_message_bytes = command.max_message_mib << 20;
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(max_calls + kSpareThreads);
  quota.Resize(std::max<std::size_t>(4 * max_message_bytes, std::size_t{1} << 30));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  builder.SetResourceQuota(quota);
  builder.SetMaxReceiveMessageSize(static_cast<int>(max_message_bytes));
  // By default all but two idle threads end, and nearly every call would start one.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, max_calls + kSpareThreads);
  // By default a second server would share the port, and take some of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Both sides ping, so that a peer that has vanished is noticed.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.RegisterService(&service);
  int port = 0;
  builder.AddListeningPort(access.address.text(), access.credentials, &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return absl::UnavailableError("cannot listen on " + access.address.text());
  access.address.port = static_cast<std::uint16_t>(port);
  server->GetHealthCheckService()->SetServingStatus(v1::Coordinator::service_full_name(), true);
  return server;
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

absl::Status serve(const ServeCommand& command) {
  const sigset_t stop_signals = block_stop_signals();
  start_logging(command.log_level);
  ASSIGN_OR_RETURN(Access access, Access::of(command));
  ASSIGN_OR_RETURN(const Root root, Root::at(command.root.location));
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start({.log_sink = log_from_library}));
  OpenTables tables(coordinator, root, table_options(command), command.max_tables);
  const auto metrics = std::make_shared<Metrics>(tables);
  Service service(access, tables, *metrics, command.max_calls);

  std::unique_ptr<prometheus::Exposer> exposer;
  if (access.metrics_address) {
    ASSIGN_OR_RETURN(exposer, expose(metrics, *access.metrics_address));
  }
  ASSIGN_OR_RETURN(const auto server, listen(command, access, service));
  spdlog::info("tiltyard {} serves {} on {}", release(), tools::printable(root.location()),
               access.address.text());

  int received = 0;
  sigwait(&stop_signals, &received);
  server->GetHealthCheckService()->Shutdown();
  service.drain();
  spdlog::info("draining, for at most {} s", command.grace_seconds);
  coordinator.close(std::chrono::seconds(command.grace_seconds));
  server->Shutdown(std::chrono::system_clock::now() + kLastWords);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace tiltyard::server

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const ServeCommand& command) {
  RETURN_IF_ERROR(server::serve(command));
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
