#include "tools/server/server.h"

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
#include "tools/common/printable.h"
#include "tools/server/logging.h"
#include "tools/server/service.h"

namespace tiltyard::server {
namespace {

/// Extra threads beyond one for each call. They wait for new requests, and refuse those over the
/// limit.
constexpr int kSpareThreads = 64;
/// How long replies have to leave after the last outcome. Streams that are still open are then cut
/// off.
constexpr std::chrono::seconds kReplyFlushTime(1);

/// Call this before any thread starts, since threads inherit the signal mask.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Writing the log to a pipe whose reader has gone must not end the server.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  return signals;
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

/// Starts the gRPC server, and stores the port that it got in `access.address`.
absl::StatusOr<std::unique_ptr<grpc::Server>> listen(const Options& options, Access& access,
                                                     Service& service) {
  const auto max_calls = static_cast<int>(options.max_calls);
  const std::size_t max_message_bytes = options.max_message_mib << 20;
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
  server->GetHealthCheckService()->SetServingStatus(v1::Coordinator::service_full_name(),
                                                    /*serving=*/true);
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

}  // namespace

absl::Status serve(const Options& options) {
  const sigset_t stop_signals = block_stop_signals();
  start_logging(options.log_level);
  ASSIGN_OR_RETURN(Access access, Access::from_options(options));
  ASSIGN_OR_RETURN(const Root root, Root::at(options.root));
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start({.log_sink = log_from_library}));
  TableCache tables(coordinator, root, table_options(options), options.max_tables);
  const auto metrics = std::make_shared<Metrics>(tables);
  Creations creations(root, options.storage);
  Service service(access, tables, creations, *metrics, options.max_calls);

  std::unique_ptr<prometheus::Exposer> exposer;
  if (access.metrics_address) {
    ASSIGN_OR_RETURN(exposer, expose(metrics, *access.metrics_address));
  }
  ASSIGN_OR_RETURN(const auto server, listen(options, access, service));
  spdlog::info("tiltyard {} serves {} on {}", release(), tools::printable(root.location()),
               access.address.text());

  int received = 0;
  sigwait(&stop_signals, &received);
  server->GetHealthCheckService()->Shutdown();
  service.drain();
  spdlog::info("draining, for at most {} s", options.grace_seconds);
  coordinator.close(std::chrono::seconds(options.grace_seconds));
  server->Shutdown(std::chrono::system_clock::now() + kReplyFlushTime);
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace tiltyard::server
