// Judges what upkeep does: each version that it makes, and each file that a coordinator removes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulations/kernel/loop.h"
#include "simulations/model/history.h"
#include "simulations/storage/disk.h"

namespace tiltyard::sim {

/// The settings that a run's clients commit, if they turn upkeep on.
struct UpkeepConfig {
  std::map<std::string, std::string> entries() const;

  Duration keep_all_for = std::chrono::minutes(10);
  Duration keep_files_for = std::chrono::hours(1);
  Duration keep_history_for = std::chrono::hours(7 * 24);
  std::optional<Duration> keep_log_for;
};

bool has_upkeep_on(const TableVersion& version);

/// The job that a merge or a barrier stands for, or null if the version is neither. It fails the
/// run if the merge takes fragments that it must leave alone.
JobPtr job_of_upkeep(const Disk& disk, const Scan& version, const History& history);

class UpkeepReferee {
 public:
  /// A lease that was granted, and has not been released.
  struct Lease {
    VersionPtr version;
    Duration ends{0};
    /// The process that was asked to hold the version's fragments back from merging, if any was.
    std::string holder;
    /// A view has been made under it, and it has been in force ever since.
    bool keeps_a_view = false;
  };

  /// Watches `disk` for removals. No coordinator may keep anything for less long than `config`
  /// says.
  UpkeepReferee(Loop& loop, Disk& disk, History& history, UpkeepConfig config);

  /// Call it when the disk is about to hold another table.
  void stop_watching();

  /// By id.
  std::map<std::string, Lease>& leases() { return leases_; }
  /// Call it with each version that a coordinator makes.
  void check_holds(const TableVersion& version, const std::string& process) const;

  /// Something that upkeep should have removed by now, or else nothing. `is_swept` says that files
  /// which no version ever named are overdue too.
  std::string find_garbage(bool is_swept);

 private:
  void removed(const std::string& path, const std::string& process);
  void version_removed(std::uint64_t number, const std::string& process);
  /// The versions that have named the file, of those that no power cut has undone.
  std::vector<VersionPtr> versions_naming(const std::string& path);

  Loop& loop_;
  Disk& disk_;
  History& history_;
  UpkeepConfig config_;
  std::map<std::string, Lease> leases_;
  std::map<std::string, std::vector<VersionPtr>> named_by_;
  /// The last version in `named_by_`.
  VersionPtr indexed_ = history_.versions.front();
};

}  // namespace tiltyard::sim
