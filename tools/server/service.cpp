#include "tools/server/service.h"

#include <optional>
#include <string>
#include <utility>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/server/feed_sender.h"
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
  Call call(loop, silent_calls_, ++calls_taken_);
  const bool arrived = co_await call.arrive(grpc_service_);
  if (!arrived) co_return io::Nothing{};
  loop.keep(serve_next(loop));

  absl::Status status = co_await dispatch(call);
  grpc::Status sent;
  if (!status.ok()) {
    // During shutdown every error is reported as Unavailable, so that the client tries another
    // server.
    if (absl::Status draining = health_.check_not_draining(); !draining.ok()) status = draining;
    metrics_.count_error(status);
    sent = to_message(status);
    spdlog::debug("a call from {} failed: {}", call.context().peer(), sent.error_message());
  }
  const auto finished = call.finish(sent);
  co_return co_await finished;
}

io::Task<absl::Status> Service::dispatch(Call& call) {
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

io::Task<absl::Status> Service::dispatch_to_coordinator(Call& call, std::string_view method) {
  if (method == "Commit") co_return co_await committer_.commit(call);
  if (method == "CommitStream") co_return co_await committer_.commit_stream(call);
  if (method == "ReserveFragments") co_return co_await committer_.reserve_fragments(call);
  if (method == "GetSnapshot") co_return co_await on_table(call, &Service::get_snapshot);
  if (method == "Find") co_return co_await on_table(call, &Service::find);
  if (method == "TakeOver") co_return co_await on_table(call, &Service::take_over);
  if (method == "DropTable") co_return co_await drop_table(call);
  if (method == "ReadFeed") co_return co_await read_feed(call);
  co_return absl::UnimplementedError("no such method");
}

template <class Request>
io::Task<absl::Status> Service::on_table(Call& call, Handler<Request> handler) {
  Request request;
  Quota::Share memory = codec_.no_memory();
  CO_RETURN_IF_ERROR(co_await codec_.receive(call, request, memory));
  CO_ASSIGN_OR_RETURN(const auto place, take_place(calls_, "calls"));
  CO_ASSIGN_OR_RETURN(const TablePin pin, co_await tables_.open(call, request.table()));
  const auto handled = (this->*handler)(call, request, pin);
  const absl::Status status = co_await handled;
  co_return co_await explain(call, pin, status);
}

io::Task<absl::Status> Service::explain(const Call& call, const TablePin& pin,
                                        absl::Status status) {
  if (status.ok()) co_return status;
  const absl::Status refreshed = co_await Tables::refresh(call, pin);
  const bool was_dropped = co_await tables_.close_if_dropped(call, pin, refreshed);
  if (was_dropped) co_return absl::UnavailableError("the table was dropped or replaced: ask again");
  co_return status;
}

template <class Make>
io::Task<absl::Status> Service::answer_with(Call& call, const TablePin& pin, const Make& make) {
  const auto work = [&]() -> absl::Status {
    if (call.is_cancelled()) return absl::CancelledError("the caller has gone");
    ASSIGN_OR_RETURN(const auto message, make());
    ASSIGN_OR_RETURN(Reply reply, codec_.encode(message));
    call.answer(std::move(reply));
    return absl::OkStatus();
  };
  co_return co_await tables_.run(call, pin->name, work);
}

io::Task<absl::Status> Service::get_snapshot(Call& call, const v1::SnapshotRequest& request,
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
    co_return co_await answer_with(call, pin, make);
  // Clients ask for this before each commit, so it must not queue behind slow work.
  CO_ASSIGN_OR_RETURN(const v1::Snapshot message, make());
  CO_ASSIGN_OR_RETURN(Reply reply, codec_.encode(message));
  call.answer(std::move(reply));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Service::find(Call& call, const v1::FindRequest& request,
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
  co_return co_await answer_with(call, pin, make);
}

io::Task<absl::Status> Service::take_over(Call& call, const v1::TakeOverRequest& /*request*/,
                                          const TablePin& pin) {
  const auto make = [&]() -> absl::StatusOr<v1::TakeOverReply> {
    ASSIGN_OR_RETURN(const std::uint64_t epoch, pin->table.take_over());
    pin->stays_open = true;
    spdlog::info("took over {}, with epoch {}", pin->name, epoch);
    v1::TakeOverReply reply;
    reply.set_epoch(epoch);
    return reply;
  };
  co_return co_await answer_with(call, pin, make);
}

io::Task<absl::Status> Service::drop_table(Call& call) {
  v1::DropTableRequest request;
  Quota::Share memory = codec_.no_memory();
  CO_RETURN_IF_ERROR(co_await codec_.receive(call, request, memory));
  CO_ASSIGN_OR_RETURN(const auto place, take_place(calls_, "calls"));
  CO_RETURN_IF_ERROR(co_await tables_.drop(call, request.table()));
  call.answer(Codec::encode(v1::DropTableReply(), std::move(memory)));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Service::read_feed(Call& call) {
  v1::FeedRequest request;
  Quota::Share memory = codec_.no_memory();
  CO_RETURN_IF_ERROR(co_await codec_.receive(call, request, memory));
  CO_ASSIGN_OR_RETURN(const auto place, take_place(feeds_, "feeds"));
  const std::string name = request.table().substr(0, kMaxNameBytes);
  const absl::StatusOr<TablePin> pin = co_await tables_.open(call, request.table());
  if (!pin.ok()) co_return core::about(name, pin.status());
  // A feed lasts, so it keeps no memory that commits could use. Only a copy has no spare capacity.
  request.clear_table();
  request.DiscardUnknownFields();
  request = v1::FeedRequest(request);
  memory.shrink_to(0);

  FeedSender sender(call, request, tables_, codec_, health_);
  const absl::Status ended = co_await sender.send(*pin);
  const absl::Status status = co_await explain(call, *pin, ended);
  // A client that is told to ask again goes on from its last offset. Once it has had an event, that
  // would splice another table's log onto this one's.
  const bool is_final = sender.has_sent_events() && is_table_replaced(ended);
  co_return core::about(name, is_final ? ended : status);
}

}  // namespace tiltyard::server
