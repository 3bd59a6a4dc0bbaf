// The calls of proto/service/tiltyard/service.proto. Each has a thread while it lasts.
#pragma once

#include <atomic>
#include <cstddef>

#include <absl/functional/function_ref.h>

#include "tiltyard/service.grpc.pb.h"
#include "tools/server/access.h"
#include "tools/server/committer.h"
#include "tools/server/creations.h"
#include "tools/server/metrics.h"
#include "tools/server/table_cache.h"

namespace tiltyard::server {

class Service final : public v1::Coordinator::Service {
 public:
  using Call = grpc::ServerContext;

  Service(const Access& access, TableCache& tables, Creations& creations, Metrics& metrics,
          std::size_t max_calls)
      : access_(access),
        tables_(tables),
        creations_(creations),
        metrics_(metrics),
        committer_(tables, creations, metrics),
        max_calls_(max_calls) {}

  /// Refuses new calls, and ends feeds.
  void drain() { draining_ = true; }

  grpc::Status Commit(Call* call, const v1::CommitRequest* request, v1::Outcome* reply) override;
  grpc::Status CommitStream(
      Call* call, grpc::ServerReaderWriter<v1::Outcome, v1::CommitRequest>* stream) override;
  grpc::Status ReserveFragments(Call* call, const v1::ReserveRequest* request,
                                v1::Outcome* reply) override;
  grpc::Status GetSnapshot(Call* call, const v1::SnapshotRequest* request,
                           v1::Snapshot* reply) override;
  grpc::Status Find(Call* call, const v1::FindRequest* request, v1::FindReply* reply) override;
  grpc::Status ReadFeed(Call* call, const v1::FeedRequest* request,
                        grpc::ServerWriter<v1::FeedEvent>* stream) override;
  grpc::Status TakeOver(Call* call, const v1::TakeOverRequest* request,
                        v1::TakeOverReply* reply) override;
  grpc::Status DropTable(Call* call, const v1::DropTableRequest* request,
                         v1::DropTableReply* reply) override;

 private:
  /// Admits the call, runs `work`, and counts and logs any error. Every call goes through here.
  grpc::Status handle(const Call& call, absl::FunctionRef<absl::Status()> work);
  /// The same, for `on_table`.
  grpc::Status handle(const Call& call, const std::string& table,
                      absl::FunctionRef<absl::Status(const TablePin&)> work);
  /// Runs `work` on a table. If that fails because the table was dropped or replaced, the table is
  /// closed, so that the next call opens it afresh.
  absl::Status on_table(const std::string& table,
                        absl::FunctionRef<absl::Status(const TablePin&)> work);
  absl::Status send_feed(const Call& call, const v1::FeedRequest& request, const Table& table,
                         absl::FunctionRef<void(const v1::FeedEvent&)> send) const;
  absl::Status admit(const Call& call, std::size_t other_calls) const;
  absl::Status check_serving() const;

  const Access& access_;
  TableCache& tables_;
  const Creations& creations_;
  Metrics& metrics_;
  Committer committer_;
  const std::size_t max_calls_;
  std::atomic<std::size_t> calls_ = 0;
  std::atomic<bool> draining_ = false;
};

}  // namespace tiltyard::server
