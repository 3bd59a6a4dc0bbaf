#include "tools/server/service.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/server/messages.h"
#include "tools/server/window.h"

namespace tiltyard::server {
namespace {

using namespace std::chrono_literals;

/// Requests of one stream that may await their reply. Reading pauses at this many.
constexpr std::size_t kStreamWindow = 1024;
/// How often a waiting feed looks whether its caller and the server are still there.
constexpr Duration kFeedPatience = 200ms;

/// Ends a little before the call does, so that its caller learns whether the commit `failed`.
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
    Window<PendingCommit> window(kStreamWindow);
    const std::jthread replier([&] {
      // Writing fails once the caller has gone. The outcomes still come, and are counted.
      while (auto next = window.pop())
        stream->Write(to_message(committer_.finish(*std::move(next))));
    });
    for (v1::CommitRequest request; !draining_ && stream->Read(&request);) {
      window.push(committer_.start(std::exchange(request, {}), commit_timeout(*call)));
    }
    window.close();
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
  return handle(*call, request->table(), [&](const Lease& lease) -> absl::Status {
    const absl::StatusOr<Snapshot> snapshot = request->has_version()
                                                  ? lease->table.snapshot_at(request->version())
                                                  : lease->table.refresh();
    RETURN_IF_ERROR(snapshot.status());
    *reply = to_message(*snapshot, request->with_fragments());
    reply->set_location(lease->location);
    return absl::OkStatus();
  });
}

grpc::Status Service::Find(Call* call, const v1::FindRequest* request, v1::FindReply* reply) {
  return handle(*call, request->table(), [&](const Lease& lease) -> absl::Status {
    const std::string uuid = request->has_key() ? uuid_for_key(request->key()) : request->uuid();
    if (uuid.empty()) return core::invalid("the request has neither a uuid nor a key");
    ASSIGN_OR_RETURN(std::optional<LogEntry> entry, lease->table.find(uuid));
    if (!entry) return absl::OkStatus();
    ASSIGN_OR_RETURN(*reply->mutable_entry(), to_message(*std::move(entry)));
    return absl::OkStatus();
  });
}

grpc::Status Service::ReadFeed(Call* call, const v1::FeedRequest* request,
                               grpc::ServerWriter<v1::FeedEvent>* stream) {
  return handle(*call, request->table(), [&](const Lease& lease) -> absl::Status {
    Feed feed = lease->table.feed(request->from_offset());
    for (Duration patience = 0s; !call->IsCancelled();) {
      RETURN_IF_ERROR(check_serving());
      ASSIGN_OR_RETURN(auto event, feed.next(patience));
      if (event) {
        ASSIGN_OR_RETURN(const auto message, to_message(*std::move(event), feed.offset()));
        stream->Write(message);
      } else if (!request->follow()) {
        break;
      } else if (std::exchange(patience, kFeedPatience) == 0s) {
        v1::FeedEvent caught_up;
        caught_up.set_next_offset(feed.offset());
        stream->Write(caught_up);
      }
    }
    return absl::OkStatus();
  });
}

grpc::Status Service::TakeOver(Call* call, const v1::TakeOverRequest* request,
                               v1::TakeOverReply* reply) {
  return handle(*call, request->table(), [&](const Lease& lease) -> absl::Status {
    ASSIGN_OR_RETURN(const std::uint64_t epoch, lease->table.take_over());
    lease->stays_open = true;
    spdlog::info("took over {}, with epoch {}", lease->name, epoch);
    reply->set_epoch(epoch);
    return absl::OkStatus();
  });
}

grpc::Status Service::handle(const Call& call, const std::string& table,
                             absl::FunctionRef<absl::Status(const Lease&)> work) {
  return handle(call, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Lease lease, tables_.open(table));
    absl::Status status = work(lease);
    if (status.ok() || !tables_.close_if_dropped(lease)) return status;
    return absl::UnavailableError("the table was dropped or replaced: ask again");
  });
}

grpc::Status Service::handle(const Call& call, absl::FunctionRef<absl::Status()> work) {
  absl::Status status = admit(call, calls_++);
  if (status.ok()) status = work();
  --calls_;
  if (status.ok()) return grpc::Status::OK;
  // Whatever the closing coordinator said, another server can answer.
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
