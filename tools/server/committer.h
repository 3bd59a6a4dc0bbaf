// Turns the service's commit requests into submissions to the library.
#pragma once

#include <chrono>
#include <future>
#include <optional>

#include "tiltyard/service.pb.h"
#include "tools/server/creations.h"
#include "tools/server/metrics.h"
#include "tools/server/table_cache.h"

namespace tiltyard::server {

/// A request that has been submitted or refused, and whose outcome has yet to be collected. The
/// outcome no longer depends on the client, even if that cancels its call.
struct PendingCommit {
  std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();

  TablePin pin;
  /// Set if the commit may create its table.
  Creations::Claim creation;
  std::future<Outcome> outcome;
};

/// Safe on any thread. Requests that one thread starts are resolved in that order.
class Committer {
 public:
  Committer(TableCache& tables, Creations& creations, Metrics& metrics)
      : tables_(tables), creations_(creations), metrics_(metrics) {}

  /// Returns at once, unless the table has to be opened or created, or the commit is atomic.
  PendingCommit start(v1::CommitRequest request, std::optional<Duration> timeout);
  PendingCommit start(const v1::ReserveRequest& request, std::optional<Duration> timeout);
  /// Waits for the outcome.
  Outcome finish(PendingCommit pending);

 private:
  absl::Status submit(v1::CommitRequest request, std::optional<Duration> timeout,
                      PendingCommit& pending);

  TableCache& tables_;
  Creations& creations_;
  Metrics& metrics_;
};

}  // namespace tiltyard::server
