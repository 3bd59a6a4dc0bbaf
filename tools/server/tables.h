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
/// Finding an open table and refreshing it need none. A call that is abandoned stops waiting,
/// unless its work has left the lane's queue. Arguments must outlive the tasks.
class Tables {
 public:
  Tables(TableCache& cache, Creations& creations)
      : cache_(cache),
        creations_(creations),
        workers_("tiltyard-table", /*threads=*/32, /*threads_per_lane=*/8) {}

  /// Runs `work`, which may block, in the lane of a table.
  template <class Work>
  auto run(Call& call, const std::string& lane, const Work& work) {
    return workers_.run(lane, call, work);
  }

  io::Task<absl::StatusOr<TablePin>> open(Call& call, const std::string& name);
  static io::Task<absl::Status> refresh(Call& call, const TablePin& pin);
  /// Given the result of a refresh, returns whether the table has been dropped or replaced, or its
  /// pipeline has died. If so it closes the table, so that the next `open` starts afresh.
  io::Task<bool> close_if_dropped(Call& call, const TablePin& pin, absl::Status refreshed);
  /// As in `Creations`.
  io::Task<absl::Status> check_creation(Call& call, const std::string& name);
  io::Task<absl::StatusOr<Creations::Claim>> claim_creation(Call& call, const std::string& name);
  /// As `Root::tables`. It blocks.
  absl::StatusOr<std::vector<std::string>> list() const { return creations_.root().tables(); }

  io::Task<absl::Status> drop(Call& call, const std::string& name);

 private:
  TableCache& cache_;
  Creations& creations_;
  Workers workers_;
};

}  // namespace tiltyard::server
