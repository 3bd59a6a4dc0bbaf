// Knows every submission and every version, and judges each outcome by them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "simulations/kernel/loop.h"
#include "simulations/model/history.h"
#include "simulations/model/upkeep_referee.h"
#include "tiltyard/outcome.h"

namespace tiltyard::sim {

/// One submission of a job.
struct Attempt {
  JobPtr job;
  std::string process;
  /// Attempts that were queued together share a batch, and their positions rise.
  std::uint64_t batch = 0;
  std::uint64_t position = 0;
  int answers = 0;
  /// It has been told that it was not applied.
  bool refused = false;
  /// How many power cuts there had been when it was submitted.
  std::uint64_t power_cuts = 0;
};

class Referee {
 public:
  /// Watches `disk` for manifests. `own_check`, if any, sees each version that passes the others.
  Referee(Loop& loop, Disk& disk, std::function<void(const TableVersion&)> own_check,
          const UpkeepConfig& upkeep);

  History& history() { return history_; }
  UpkeepReferee& upkeep() { return upkeep_; }

  /// The attempts live as long as the referee.
  std::vector<Attempt*> submitted(const std::vector<JobPtr>& jobs, const std::string& process);
  /// `troubled`: it met a storage fault, overload, a shutdown or its deadline.
  void answered(Attempt& attempt, const Outcome& outcome, bool troubled);
  /// Whether the process took an epoch that is over.
  bool fenced(const std::string& process) const;
  /// Whether it is fenced, or may have ended its own epoch with a take-over that it was never told
  /// of.
  bool may_be_fenced(const std::string& process) const;
  bool acknowledged(const Job& job) const;
  /// Whether a power cut harmed a file that was staged for it.
  bool lost_its_files(const Job& job) const;

  void stock_committed(const JobPtr& job, const std::string& path);
  /// A power cut has undone the versions after `survivor`.
  void rolled_back(std::uint64_t survivor, const std::vector<std::string>& harmed_files);
  /// The first few submissions that await their outcome.
  std::string unanswered() const;
  /// Call once every actor has ended. Each attempt must have had exactly one outcome.
  void check_all_answered() const;

 private:
  struct Record {
    /// The job that owns the uuid. A flawed one may borrow it.
    JobPtr job;
    std::vector<Attempt*> attempts;
    /// Where it is in the true history, or 0.
    std::uint64_t version = 0;
    std::uint64_t offset = 0;
    /// How many attempts there had been when it got there.
    std::uint64_t attempts_before = 0;
    /// The attempts that were waiting in the process that committed it. One of them put it there.
    std::vector<const Attempt*> carriers;
    bool acknowledged = false;
  };
  struct Tenure {
    std::uint64_t epoch = 0;
    bool succeeds_its_own = false;
    bool acknowledged = false;
  };

  void created(const std::string& path, const std::string& process);
  JobPtr enter_member(const std::string& uuid, std::uint64_t offset, const std::string& process);
  void check_order(const LogFrame& frame);
  void check_receipt(const Attempt& attempt, const Outcome& outcome, Record& record);
  void check_not_applied(const Attempt& attempt, const Outcome& outcome,
                         const Record& record) const;
  bool conflict_is_justified(const Job& job, const Outcome& outcome) const;
  void add_version(Scan found, const std::string& path, const std::vector<JobPtr>& members);

  Loop& loop_;
  Disk& disk_;
  std::function<void(const TableVersion&)> own_check_;
  History history_;
  UpkeepReferee upkeep_;
  std::deque<Attempt> attempts_;
  std::map<std::string, Record> records_;
  std::map<std::string, Tenure> tenures_;
  /// For a process that was fenced and took over again: attempts below this position came before.
  std::map<std::string, std::uint64_t> fenced_below_;
  /// For each batch, the position of its last attempt to commit.
  std::map<std::uint64_t, std::uint64_t> last_positions_;
  std::set<std::string> lost_files_;
  /// The head that the last power cut left.
  std::uint64_t last_survivor_ = 0;
  /// The versions that power cuts have undone.
  std::vector<VersionPtr> undone_;
};

}  // namespace tiltyard::sim
