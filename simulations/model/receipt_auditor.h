// Judges outcomes by what is on the disk, for a table that is replaced and so has no one history.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "simulations/kernel/trace.h"
#include "simulations/model/history.h"
#include "tiltyard/outcome.h"

namespace tiltyard::sim {

/// The path of the newest manifest. Empty if there is no table.
std::string newest_manifest(const Disk& disk);

class ReceiptAuditor {
 public:
  /// Watches `disk` in the referee's place, for as long as this lives. Cleanup must have ended.
  ReceiptAuditor(Disk& disk, Trace& trace);
  ReceiptAuditor(const ReceiptAuditor&) = delete;
  ReceiptAuditor& operator=(const ReceiptAuditor&) = delete;
  ~ReceiptAuditor();

  /// Call just before the operator touches the table.
  void replacement_begins() { replacing_ = true; }
  /// `nothing_in_flight`: no coordinator was in the midst of a call, so each has every chance to
  /// notice, and must not write into the new table what belongs to the old.
  void replacement_ends(bool nothing_in_flight);

  /// A job is submitted once at a time.
  void submitted(const Job& job);
  void answered(const Job& job, const Outcome& outcome);

 private:
  struct Submission {
    /// One that overlaps the replacement may be acknowledged, and yet go with the old table.
    bool follows_replacement = false;
    bool landed_in_old_table = false;
  };

  void created(const std::string& path, const std::string& process);
  Scan scan_or_fail(const std::string& path, const std::string& why) const;

  Disk& disk_;
  Trace& trace_;
  bool replacing_ = false;
  bool replaced_ = false;
  bool strict_ = false;
  std::map<std::string, Submission> submissions_;
  /// The old table and the new have the same versions up to this one.
  std::uint64_t last_shared_version_ = 0;
  std::set<std::string> new_frames_;
};

}  // namespace tiltyard::sim
