// The served tables, as a call on an event loop reaches them.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "tools/server/call.h"
#include "tools/server/creations.h"
#include "tools/server/table_cache.h"
#include "tools/server/workers.h"

namespace tiltyard::server {

/// Whatever blocks on storage runs on threads of its own, of which one table gets only some.
/// Finding an open table and refreshing it need none. Arguments must outlive the tasks.
class Tables {
 public:
  Tables(TableCache& cache, Creations& creations)
      : cache_(cache), creations_(creations), workers_(/*threads=*/32, /*threads_per_lane=*/8) {}

  /// Runs `work`, which may block, in the lane of a table.
  template <class Work>
  auto run(const Call& call, const std::string& lane, const Work& work) {
    return workers_.run(lane, call.post(), work);
  }

  io::Task<absl::StatusOr<TablePin>> open(const Call& call, const std::string& name);
  static io::Pending<absl::Status> refresh(const Call& call, const TablePin& pin);
  /// Given the result of a refresh, returns whether the table has been dropped or replaced, or its
  /// pipeline has died. If so it closes the table, so that the next `open` starts afresh.
  io::Task<bool> close_if_dropped(const Call& call, const TablePin& pin, absl::Status refreshed);
  /// As in `Creations`.
  io::Task<absl::Status> check_creation(const Call& call, const std::string& name);
  io::Task<absl::StatusOr<Creations::Claim>> claim_creation(const Call& call,
                                                            const std::string& name);
  io::Task<absl::Status> drop(const Call& call, const std::string& name);

 private:
  TableCache& cache_;
  Creations& creations_;
  Workers workers_;
};

}  // namespace tiltyard::server
