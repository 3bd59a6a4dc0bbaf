#include "tools/server/service.h"

#include <optional>
#include <string>
#include <utility>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/common/printable.h"
#include "tools/server/messages.h"

namespace tiltyard::server {
namespace {

constexpr std::string_view kMethodPrefix = "/tiltyard.v1.Coordinator/";

absl::StatusOr<Quota::Share> take_place(Quota& places, const char* what) {
  if (std::optional<Quota::Share> place = places.take_one()) return *std::move(place);
  return absl::ResourceExhaustedError(
      absl::StrFormat("the server is at its limit of %d %s", places.limit(), what));
}

}  // namespace

void Service::serve_on(EventLoop& loop) {
  loop.post()([this, &loop] { loop.keep(serve_next(loop)); });
}

io::Task<io::Nothing> Service::serve_next(EventLoop& loop) {
  GrpcCall call(loop, silent_calls_, unsent_replies_);
  const bool arrived = co_await call.arrive(grpc_service_);
  if (!arrived) co_return io::Nothing{};
  loop.keep(serve_next(loop));

  absl::Status status = co_await dispatch(call);
  grpc::Status sent;
  if (!status.ok()) {
    const bool may_be_storage =
        absl::IsPermissionDenied(status) || absl::IsUnavailable(status) || absl::IsDataLoss(status);
    // During shutdown every error is reported as Unavailable, so that the client tries another
    // server.
    if (absl::Status draining = health_.check_not_draining(); !draining.ok()) status = draining;
    metrics_.count_error(status);
    sent = to_message(status);
    spdlog::log(may_be_storage ? trouble_.next_level() : spdlog::level::debug,
                "a call from {} failed: {}", call.context().peer(),
                tools::printable(sent.error_message()));
  }
  const auto finished = call.finish(sent);
  co_return co_await finished;
}

io::Task<absl::Status> Service::dispatch(GrpcCall& call) {
  const std::string_view method = call.context().method();
  if (method == "/grpc.health.v1.Health/Check") co_return co_await health_.check(call);
  if (method == "/grpc.health.v1.Health/Watch") {
    CO_ASSIGN_OR_RETURN(const auto place, take_place(health_watches_, "health watches"));
    co_return co_await health_.watch(call);
  }
  if (!method.starts_with(kMethodPrefix)) co_return absl::UnimplementedError("no such service");
  if (!access_.admits(call.context()))
    co_return absl::UnauthenticatedError("the token is missing or wrong");
  CO_RETURN_IF_ERROR(health_.check_not_draining());
  co_return co_await dispatch_to_coordinator(call, method.substr(kMethodPrefix.size()));
}

io::Task<absl::Status> Service::dispatch_to_coordinator(GrpcCall& call, std::string_view method) {
  if (method == "Commit") co_return co_await committer_.commit(call);
  if (method == "CommitStream") co_return co_await committer_.commit_stream(call);
  if (method == "ReserveFragments") co_return co_await committer_.reserve_fragments(call);
  if (method == "GetSnapshot") co_return co_await on_table(call, &Service::get_snapshot);
  if (method == "Find") co_return co_await on_table(call, &Service::find);
  if (method == "TakeOver") co_return co_await on_table(call, &Service::take_over);
  if (method == "RunUpkeep") co_return co_await on_table(call, &Service::run_upkeep);
  if (method == "TakeLease") co_return co_await on_table(call, &Service::take_lease);
  if (method == "RenewLease") co_return co_await on_table(call, &Service::renew_lease);
  if (method == "ReleaseLease") co_return co_await on_table(call, &Service::release_lease);
  if (method == "ListTables") co_return co_await list_tables(call);
  if (method == "DropTable") co_return co_await drop_table(call);
  if (method == "ReadFeed") co_return co_await read_feed(call);
  co_return absl::UnimplementedError("no such method");
}

template <class Request>
io::Task<absl::StatusOr<Service::Held>> Service::receive(GrpcCall& call, Request& request) {
  std::optional<grpc::ByteBuffer> bytes = co_await call.read();
  if (!bytes) co_return core::invalid("the call has no request");
  Held memory{codec_.no_memory(), nullptr};
  CO_RETURN_IF_ERROR(
      co_await codec_.decode(call, *bytes, Codec::Turn::kFirst, request, memory.share));
  CO_ASSIGN_OR_RETURN(memory.of_table,
                      codec_.charge_table(request.table(), memory.share, Codec::Turn::kFirst));
  co_return memory;
}

absl::StatusOr<Service::Held> Service::take_call_place(const std::string& table) {
  ASSIGN_OR_RETURN(Quota::Share place, take_place(calls_, "calls"));
  TableShares::Share of_table = call_shares_.take(table, 1, calls_.limit() - calls_.used());
  if (of_table) return Held{std::move(place), std::move(of_table)};
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the table has its whole share of the server's limit of %d calls", calls_.limit()));
}

template <class Request>
io::Task<absl::Status> Service::on_table(GrpcCall& call, Handler<Request> handler) {
  Request request;
  CO_ASSIGN_OR_RETURN(const Held memory, co_await receive(call, request));
  CO_ASSIGN_OR_RETURN(const Held place, take_call_place(request.table()));
  CO_ASSIGN_OR_RETURN(const TablePin pin, co_await tables_.open(call, request.table()));
  const auto handled = (this->*handler)(call, request, pin);
  const absl::Status status = co_await handled;
  co_return co_await explain(call, pin, status);
}

io::Task<absl::Status> Service::explain(GrpcCall& call, const TablePin& pin, absl::Status status) {
  if (status.ok()) co_return status;
  const absl::Status refreshed = co_await Tables::refresh(call, pin);
  const bool was_dropped = co_await tables_.close_if_dropped(call, pin, refreshed);
  if (was_dropped) co_return absl::UnavailableError("the table was dropped or replaced: ask again");
  co_return status;
}

template <class Make>
io::Task<absl::Status> Service::answer_with(GrpcCall& call, const std::string& lane,
                                            const Make& make) {
  const auto work = [&]() -> absl::Status {
    if (call.is_cancelled()) return caller_has_gone();
    ASSIGN_OR_RETURN(const auto message, make());
    call.answer(call.encode(message));
    return absl::OkStatus();
  };
  co_return co_await tables_.run(call, lane, work);
}

io::Task<absl::Status> Service::get_snapshot(GrpcCall& call, const v1::SnapshotRequest& request,
                                             const TablePin& pin) {
  const Table& table = pin->table;
  if (!request.has_version()) CO_RETURN_IF_ERROR(co_await Tables::refresh(call, pin));
  // A client asks before it stages, so this spares it writing files into another table.
  if (table.version().number == 0 && request.version() == 0)
    CO_RETURN_IF_ERROR(co_await tables_.check_creation(call, pin->name));
  const auto make = [&]() -> absl::StatusOr<v1::Snapshot> {
    ASSIGN_OR_RETURN(const Snapshot snapshot, request.has_version()
                                                  ? table.snapshot_at(request.version())
                                                  : table.snapshot());
    v1::Snapshot reply = to_message(snapshot, request.with_fragments());
    reply.set_location(pin->location);
    return reply;
  };
  if (request.has_version() || request.with_fragments())
    co_return co_await answer_with(call, pin->name, make);
  // Clients ask for this before each commit, so it must not queue behind slow work.
  CO_ASSIGN_OR_RETURN(const v1::Snapshot message, make());
  call.answer(call.encode(message));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Service::find(GrpcCall& call, const v1::FindRequest& request,
                                     const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::FindReply> {
    const std::string uuid = request.has_key() ? uuid_for_key(request.key()) : request.uuid();
    if (uuid.empty()) return core::invalid("the request has neither a uuid nor a key");
    ASSIGN_OR_RETURN(std::optional<LogEntry> entry, pin->table.find(uuid));
    v1::FindReply reply;
    if (entry) {
      ASSIGN_OR_RETURN(*reply.mutable_entry(), to_message(*std::move(entry), request.bitmaps()));
    }
    return reply;
  };
  co_return co_await answer_with(call, pin->name, make);
}

io::Task<absl::Status> Service::take_over(GrpcCall& call, const v1::TakeOverRequest& /*request*/,
                                          const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::TakeOverReply> {
    ASSIGN_OR_RETURN(const std::uint64_t epoch, pin->table.take_over());
    pin->stays_open = true;
    spdlog::info("took over {}, with epoch {}", pin->name, epoch);
    v1::TakeOverReply reply;
    reply.set_epoch(epoch);
    return reply;
  };
  co_return co_await answer_with(call, pin->name, make);
}

io::Task<absl::Status> Service::run_upkeep(GrpcCall& call, const v1::UpkeepRequest& /*request*/,
                                           const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::UpkeepReport> {
    ASSIGN_OR_RETURN(const UpkeepReport report, pin->table.upkeep());
    return to_message(report);
  };
  // It can take minutes, so all tables share one lane for it, whose name no table can have.
  const std::string lane = "/upkeep";
  co_return co_await answer_with(call, lane, make);
}

io::Task<absl::Status> Service::take_lease(GrpcCall& call, const v1::TakeLeaseRequest& request,
                                           const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::Lease> {
    ASSIGN_OR_RETURN(const Lease lease, pin->table.lease(from_message(request)));
    v1::Lease reply;
    reply.set_id(lease.id);
    *reply.mutable_snapshot() = to_message(lease.snapshot, /*with_fragments=*/false);
    reply.mutable_snapshot()->set_location(pin->location);
    return reply;
  };
  co_return co_await answer_with(call, pin->name, make);
}

io::Task<absl::Status> Service::renew_lease(GrpcCall& call, const v1::RenewLeaseRequest& request,
                                            const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::RenewLeaseReply> {
    RETURN_IF_ERROR(
        pin->table.renew_lease(request.id(), std::chrono::milliseconds(request.duration_ms())));
    return v1::RenewLeaseReply();
  };
  co_return co_await answer_with(call, pin->name, make);
}

io::Task<absl::Status> Service::release_lease(GrpcCall& call,
                                              const v1::ReleaseLeaseRequest& request,
                                              const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::ReleaseLeaseReply> {
    RETURN_IF_ERROR(pin->table.release_lease(request.id()));
    return v1::ReleaseLeaseReply();
  };
  co_return co_await answer_with(call, pin->name, make);
}

io::Task<absl::Status> Service::list_tables(GrpcCall& call) {
  // Its request has no fields, and it has a lane whose name no table can have.
  co_await call.read();
  const std::string lane = "/list";
  CO_ASSIGN_OR_RETURN(const Held place, take_call_place(lane));
  const auto make = [&]() -> absl::StatusOr<v1::ListTablesReply> {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, tables_.list());
    v1::ListTablesReply reply;
    reply.mutable_tables()->Add(names.begin(), names.end());
    return reply;
  };
  co_return co_await answer_with(call, lane, make);
}

io::Task<absl::Status> Service::drop_table(GrpcCall& call) {
  v1::DropTableRequest request;
  CO_ASSIGN_OR_RETURN(const Held memory, co_await receive(call, request));
  CO_ASSIGN_OR_RETURN(const Held place, take_call_place(request.table()));
  CO_RETURN_IF_ERROR(co_await tables_.drop(call, request.table()));
  call.answer(call.encode(v1::DropTableReply()));
  co_return absl::OkStatus();
}

io::Task<absl::StatusOr<TablePin>> Service::open_feed(GrpcCall& call, FeedSender::Request& wanted) {
  v1::FeedRequest request;
  CO_ASSIGN_OR_RETURN(const Held memory, co_await receive(call, request));
  wanted = {request.from_offset(), request.follow(), request.bitmaps()};
  absl::StatusOr<TablePin> pin = co_await tables_.open(call, request.table());
  if (!pin.ok()) co_return core::about(request.table().substr(0, kMaxNameBytes), pin.status());
  co_return pin;
}

io::Task<absl::Status> Service::read_feed(GrpcCall& call) {
  FeedSender::Request request;
  CO_ASSIGN_OR_RETURN(const TablePin pin, co_await open_feed(call, request));
  CO_ASSIGN_OR_RETURN(const auto place, take_place(feeds_, "feeds"));
  FeedSender sender(call, request, tables_, health_);
  const absl::Status ended = co_await sender.send(pin);
  const absl::Status status = co_await explain(call, pin, ended);
  // A client that is told to ask again goes on from its last offset. Once it has had an event, that
  // would splice another table's log onto this one's.
  const bool is_final = sender.has_sent_events() && is_table_replaced(ended);
  co_return core::about(pin->name, is_final ? ended : status);
}

}  // namespace tiltyard::server
