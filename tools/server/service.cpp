#include "tools/server/service.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/server/bounded_queue.h"
#include "tools/server/messages.h"

namespace tiltyard::server {
namespace {

using namespace std::chrono_literals;

/// How many requests of one stream may await their reply. Reading pauses at this many.
constexpr std::size_t kMaxPendingPerStream = 1024;
/// How often a waiting feed checks whether its caller has gone or the server is stopping.
constexpr Duration kFeedPollInterval = 200ms;

/// The commit's timeout ends a little before the call's deadline. The client then gets an outcome
/// that says whether the commit `failed`, rather than a bare DEADLINE_EXCEEDED.
std::optional<Duration> commit_timeout(const grpc::ServerContext& call) {
  if (call.deadline() == std::chrono::system_clock::time_point::max()) return std::nullopt;
  const auto left = std::max<Duration>(call.deadline() - std::chrono::system_clock::now(), 0s);
  return left - std::min<Duration>(left / 5, 250ms);
}

}  // namespace

grpc::Status Service::Commit(Call* call, const v1::CommitRequest* request, v1::Outcome* reply) {
  return handle(*call, [&] {
    *reply = to_message(committer_.finish(committer_.start(*request, commit_timeout(*call))));
    return absl::OkStatus();
  });
}

grpc::Status Service::CommitStream(
    Call* call, grpc::ServerReaderWriter<v1::Outcome, v1::CommitRequest>* stream) {
  return handle(*call, [&] {
    BoundedQueue<PendingCommit> pending(kMaxPendingPerStream);
    const std::jthread replier([&] {
      // Writing fails once the caller has gone. The outcomes still come, and are counted.
      while (auto next = pending.pop())
        stream->Write(to_message(committer_.finish(*std::move(next))));
    });
    for (v1::CommitRequest request; !draining_ && stream->Read(&request);) {
      pending.push(committer_.start(std::exchange(request, {}), commit_timeout(*call)));
    }
    pending.close();
    return check_serving();
  });
}

grpc::Status Service::ReserveFragments(Call* call, const v1::ReserveRequest* request,
                                       v1::Outcome* reply) {
  return handle(*call, [&] {
    *reply = to_message(committer_.finish(committer_.start(*request, commit_timeout(*call))));
    return absl::OkStatus();
  });
}

grpc::Status Service::GetSnapshot(Call* call, const v1::SnapshotRequest* request,
                                  v1::Snapshot* reply) {
  return handle(*call, request->table(), [&](const TablePin& pin) -> absl::Status {
    const absl::StatusOr<Snapshot> snapshot =
        request->has_version() ? pin->table.snapshot_at(request->version()) : pin->table.refresh();
    RETURN_IF_ERROR(snapshot.status());
    // A client asks before it stages, so this spares it writing files into another table.
    if (snapshot->version().number == 0) RETURN_IF_ERROR(creations_.check(pin->name));
    *reply = to_message(*snapshot, request->with_fragments());
    reply->set_location(pin->location);
    return absl::OkStatus();
  });
}

grpc::Status Service::Find(Call* call, const v1::FindRequest* request, v1::FindReply* reply) {
  return handle(*call, request->table(), [&](const TablePin& pin) -> absl::Status {
    const std::string uuid = request->has_key() ? uuid_for_key(request->key()) : request->uuid();
    if (uuid.empty()) return core::invalid("the request has neither a uuid nor a key");
    ASSIGN_OR_RETURN(std::optional<LogEntry> entry, pin->table.find(uuid));
    if (!entry) return absl::OkStatus();
    ASSIGN_OR_RETURN(*reply->mutable_entry(), to_message(*std::move(entry), request->bitmaps()));
    return absl::OkStatus();
  });
}

grpc::Status Service::ReadFeed(Call* call, const v1::FeedRequest* request,
                               grpc::ServerWriter<v1::FeedEvent>* stream) {
  return handle(*call, [&] {
    // A client that is told to ask again goes on from its last offset. Once it has had an event,
    // that would splice another table's log onto this one's.
    bool has_events = false;
    absl::Status replaced;
    const absl::Status status = on_table(request->table(), [&](const TablePin& pin) {
      const absl::Status ended = send_feed(*call, *request, pin->table, [&](const auto& event) {
        has_events = true;
        stream->Write(event);
      });
      if (has_events && is_table_replaced(ended)) replaced = ended;
      return ended;
    });
    return core::about(request->table().substr(0, kMaxNameBytes),
                       replaced.ok() ? status : replaced);
  });
}

absl::Status Service::send_feed(const Call& call, const v1::FeedRequest& request,
                                const Table& table,
                                absl::FunctionRef<void(const v1::FeedEvent&)> send) const {
  Feed feed = table.feed(request.from_offset());
  for (Duration max_wait = 0s; !call.IsCancelled();) {
    RETURN_IF_ERROR(check_serving());
    ASSIGN_OR_RETURN(auto event, feed.next(max_wait));
    if (event) {
      ASSIGN_OR_RETURN(const auto message,
                       to_message(*std::move(event), feed.offset(), request.bitmaps()));
      send(message);
    } else if (!request.follow()) {
      break;
    } else if (std::exchange(max_wait, kFeedPollInterval) == 0s) {
      v1::FeedEvent caught_up;
      caught_up.set_next_offset(feed.offset());
      send(caught_up);
    }
  }
  return absl::OkStatus();
}

grpc::Status Service::TakeOver(Call* call, const v1::TakeOverRequest* request,
                               v1::TakeOverReply* reply) {
  return handle(*call, request->table(), [&](const TablePin& pin) -> absl::Status {
    ASSIGN_OR_RETURN(const std::uint64_t epoch, pin->table.take_over());
    pin->stays_open = true;
    spdlog::info("took over {}, with epoch {}", pin->name, epoch);
    reply->set_epoch(epoch);
    return absl::OkStatus();
  });
}

grpc::Status Service::DropTable(Call* call, const v1::DropTableRequest* request,
                                v1::DropTableReply* /*reply*/) {
  return handle(*call, [&] {
    return tables_.drop(request->table(), [call] { return !call->IsCancelled(); });
  });
}

grpc::Status Service::handle(const Call& call, const std::string& table,
                             absl::FunctionRef<absl::Status(const TablePin&)> work) {
  return handle(call, [&] { return on_table(table, work); });
}

absl::Status Service::on_table(const std::string& table,
                               absl::FunctionRef<absl::Status(const TablePin&)> work) {
  ASSIGN_OR_RETURN(const TablePin pin, tables_.open(table));
  absl::Status status = work(pin);
  if (status.ok() || !tables_.close_if_dropped(pin)) return status;
  return absl::UnavailableError("the table was dropped or replaced: ask again");
}

grpc::Status Service::handle(const Call& call, absl::FunctionRef<absl::Status()> work) {
  absl::Status status = admit(call, calls_++);
  if (status.ok()) status = work();
  --calls_;
  if (status.ok()) return grpc::Status::OK;
  // During shutdown every error is reported as Unavailable, so that the client tries another
  // server.
  if (draining_) status = check_serving();
  metrics_.count_error(status);
  grpc::Status error = to_message(status);
  spdlog::debug("a call from {} failed: {}", call.peer(), error.error_message());
  return error;
}

absl::Status Service::admit(const Call& call, std::size_t other_calls) const {
  if (!access_.admits(call)) return absl::UnauthenticatedError("the token is missing or wrong");
  if (other_calls >= max_calls_) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the server is at its limit of %d calls", max_calls_));
  }
  return check_serving();
}

absl::Status Service::check_serving() const {
  return draining_ ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

}  // namespace tiltyard::server
