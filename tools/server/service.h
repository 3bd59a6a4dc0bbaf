// The calls of proto/service/tiltyard/service.proto, as coroutines on event loops.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <grpcpp/generic/async_generic_service.h>

#include "tools/server/access.h"
#include "tools/server/codec.h"
#include "tools/server/committer.h"
#include "tools/server/feed_sender.h"
#include "tools/server/grpc_call.h"
#include "tools/server/health.h"
#include "tools/server/limits.h"
#include "tools/server/logging.h"
#include "tools/server/metrics.h"
#include "tools/server/quota.h"
#include "tools/server/table_shares.h"
#include "tools/server/tables.h"

namespace tiltyard::server {

/// A call is admitted before its request is read. Safe on any loop.
class Service {
 public:
  Service(const Options& options, const Limits& limits, const Access& access, Tables& tables,
          Codec& codec, Committer& committer, Health& health, Metrics& metrics)
      : access_(access),
        tables_(tables),
        codec_(codec),
        health_(health),
        metrics_(metrics),
        committer_(committer),
        calls_(options.max_calls),
        feeds_(options.max_feeds),
        health_watches_(options.max_feeds),
        silent_calls_(limits.silent_calls),
        unsent_replies_(limits.reply_bytes) {}

  /// Register this with the server.
  grpc::AsyncGenericService& grpc_service() { return grpc_service_; }
  /// Takes calls on `loop`, from now until the server shuts down.
  void serve_on(EventLoop& loop);

 private:
  template <class Request>
  using Handler = io::Task<absl::Status> (Service::*)(GrpcCall&, const Request&, const TablePin&);

  /// A part of a quota, which also counts against a table.
  struct Held {
    Quota::Share share;
    TableShares::Share of_table;
  };

  io::Task<io::Nothing> serve_next(EventLoop& loop);
  io::Task<absl::Status> dispatch(GrpcCall& call);
  io::Task<absl::Status> dispatch_to_coordinator(GrpcCall& call, std::string_view method);

  /// Reads a call's only request, and decodes it. Keep the memory for as long as the request.
  template <class Request>
  io::Task<absl::StatusOr<Held>> receive(GrpcCall& call, Request& request);
  absl::StatusOr<Held> take_call_place(const std::string& table);
  /// Receives a feed's request and opens its table. A feed lasts, so it keeps none of the budget.
  io::Task<absl::StatusOr<TablePin>> open_feed(GrpcCall& call, FeedSender::Request& wanted);
  /// Receives a request, and runs `handler` on its table, within the limit on calls.
  template <class Request>
  io::Task<absl::Status> on_table(GrpcCall& call, Handler<Request> handler);
  /// What to report of a call on a table that ended with `status`. If it failed because the table
  /// was dropped or replaced, the table is closed, so that the next call opens it afresh.
  io::Task<absl::Status> explain(GrpcCall& call, const TablePin& pin, absl::Status status);
  /// Answers with the message that `make` returns, which may block.
  template <class Make>
  io::Task<absl::Status> answer_with(GrpcCall& call, const std::string& lane, const Make& make);

  io::Task<absl::Status> get_snapshot(GrpcCall& call, const v1::SnapshotRequest& request,
                                      const TablePin& pin);
  io::Task<absl::Status> find(GrpcCall& call, const v1::FindRequest& request, const TablePin& pin);
  io::Task<absl::Status> take_over(GrpcCall& call, const v1::TakeOverRequest& request,
                                   const TablePin& pin);
  io::Task<absl::Status> run_upkeep(GrpcCall& call, const v1::UpkeepRequest& request,
                                    const TablePin& pin);
  io::Task<absl::Status> take_lease(GrpcCall& call, const v1::TakeLeaseRequest& request,
                                    const TablePin& pin);
  io::Task<absl::Status> renew_lease(GrpcCall& call, const v1::RenewLeaseRequest& request,
                                     const TablePin& pin);
  io::Task<absl::Status> release_lease(GrpcCall& call, const v1::ReleaseLeaseRequest& request,
                                       const TablePin& pin);
  io::Task<absl::Status> list_tables(GrpcCall& call);
  io::Task<absl::Status> drop_table(GrpcCall& call);
  io::Task<absl::Status> read_feed(GrpcCall& call);

  const Access& access_;
  Tables& tables_;
  Codec& codec_;
  Health& health_;
  Metrics& metrics_;
  Committer& committer_;
  Quota calls_;
  TableShares call_shares_;
  Quota feeds_;
  /// Apart from the feeds, since they need no token.
  Quota health_watches_;
  SilentCalls silent_calls_;
  UnsentReplies unsent_replies_;
  TroubleLog trouble_;
  grpc::AsyncGenericService grpc_service_;
};

}  // namespace tiltyard::server
