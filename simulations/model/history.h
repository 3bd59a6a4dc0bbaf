// The true history of the table, which the simulator knows because it sees every put.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "simulations/model/job.h"

namespace tiltyard::sim {

struct History;

/// A step as it was committed.
struct Applied {
  JobPtr job;
  const Step* step = nullptr;
  /// The step's own, and those that compactions had moved them into.
  Ids fragments;
  /// For a row write, what it came to. `step` points to this.
  std::shared_ptr<const Step> resolved;
};

struct TableVersion : Scan {
  /// Made by the stock writer.
  bool foreign() const { return !file.frame; }

  /// Whether a stale append could damage the table if it did not see this version.
  bool is_essential() const;
  /// What the job's row writes did, by the model.
  RowCounts counts_of(const Job& job) const;

  std::string path;
  std::vector<Applied> applied;
  /// The fragments that the version before did not have.
  Ids new_fragments;
  /// Every id and offset below these has been issued.
  std::uint64_t next_fragment_id = 0;
  std::uint64_t next_row_id = 0;
  std::uint64_t next_offset = 0;
  std::uint64_t epoch = 0;
};

/// A step that `mine` did not see, and the fragments that `mine` concerned by then.
struct Encounter {
  const History& history;
  const Job& job;
  const Step& mine;
  const Ids& fragments;
  const TableVersion& version;
  const Applied& theirs;
};

struct History {
  const TableVersion& head() const { return *versions.back(); }
  /// False once a power cut has undone it.
  bool holds(const VersionPtr& version) const {
    return version->number() < versions.size() && versions[version->number()] == version;
  }
  bool lost_any_from(std::uint64_t version) const {
    return lost.lower_bound(version) != lost.end();
  }

  /// Visits what was committed after `job` read, oldest first, and returns `Applied::fragments`.
  Ids for_each_missed(const Job& job, const Step& step,
                      const std::function<void(const Encounter&)>& visit) const;

  /// By number. Version 0 is the table before it was created.
  std::vector<VersionPtr> versions{std::make_shared<TableVersion>()};
  /// Versions that cleanup has removed or is about to, or that a power cut has damaged.
  std::set<std::uint64_t> lost;
  /// Those of them that upkeep removed, and when.
  std::map<std::uint64_t, Duration> expired;
  /// The coordinators that have made a version since this was last cleared.
  std::set<std::string> publishers;
  /// Upkeep may forget the oldest part of the log.
  bool has_log_horizon = false;
  /// Some process's clock has been wrong, so nothing is promised about times.
  bool clock_has_jumped = false;
  /// Versions that cleanup spares, as it does tagged ones.
  std::set<std::uint64_t> tagged;
  /// The path of the log's segment that awaits a repair, if any, and when the last repair ended.
  std::string damaged_segment;
  std::optional<Duration> repaired_at;
};

}  // namespace tiltyard::sim
