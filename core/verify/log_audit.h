// Checks that a log's frames make one chain, in which no uuid commits twice.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "core/log/frame.h"
#include "core/verify/findings.h"

namespace tiltyard::core {

/// Holds 24 bytes for each record.
class LogAudit {
 public:
  explicit LogAudit(Findings& findings) : findings_(&findings) {}

  /// Frames come in order of offset.
  void add(const Frame& frame);
  /// The changes of the record at `offset`, wherever they were stored.
  void check_changes(std::uint64_t offset, const pb::AppliedChanges& changes);
  /// `tip` is where the log ends according to the head.
  void finish(const pb::LogMarker& tip);

  std::uint64_t records() const { return uses_.size(); }

 private:
  struct UuidUse {
    std::uint64_t high;
    std::uint64_t low;
    std::uint64_t offset;

    friend auto operator<=>(const UuidUse&, const UuidUse&) = default;
  };

  /// Compares `claimed`, where a later version says that the log ended, with the end of the frames
  /// seen so far. Reports a gap or a broken chain.
  void check_claimed_end(const pb::LogMarker& claimed);

  Findings* findings_;
  pb::LogMarker end_;
  std::vector<UuidUse> uses_;
};

}  // namespace tiltyard::core
