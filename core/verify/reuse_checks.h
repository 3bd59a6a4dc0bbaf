// Finds the segments that a legacy reuse record misleads.
//
// Readers apply a record to every segment's files. A segment that holds the record's rows but does
// not follow it then finds rows of fragments that it does not cover, and pylance 0.38 finds those a
// second time by scanning. A manifest does not say what a segment's files hold, so this looks at
// the bitmaps from just before and just after the record was written.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/index/ledger.h"
#include "core/table/table_state.h"
#include "core/verify/findings.h"

namespace tiltyard::core {

class ReuseAudit {
 public:
  /// `state` must outlive it. A history or a bitmap that is damaged is passed over, since
  /// `audit_indices` reports those.
  ReuseAudit(const TableState& state, const pb::ReuseHistory& history);

  /// The versions whose index lists `report` needs, in order. Most tables need none.
  std::vector<std::uint64_t> versions_needed() const;
  /// `lists` has those of the needed versions that cleanup has spared.
  void report(const std::map<std::uint64_t, IndexList>& lists, Findings& findings) const;

 private:
  /// A record that a segment is old enough to need, and does not follow.
  struct Suspect {
    const pb::IndexMetadata* segment;
    /// The version on which the Rewrite was committed.
    std::uint64_t version;
    /// The record's sources, and the retired fragments that lead to them.
    Bitmap origins;
    /// Every fragment that its rows have been in since.
    Bitmap destinations;
    /// The live ones among those, none of which the segment covers.
    Bitmap uncovered;
  };
  enum class Evidence : std::uint8_t { kMisled, kCleared, kGone };

  Evidence weigh(const Suspect& suspect, const std::map<std::uint64_t, IndexList>& lists) const;
  /// From the present version alone.
  Evidence infer(const Suspect& suspect) const;

  const TableState& state_;
  Ledger ledger_;
  std::vector<Suspect> suspects_;
};

}  // namespace tiltyard::core
