// The uncommon things that a table's actors count.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tiltyard::core {

enum class Counter : std::uint8_t {
  kOverload,
  kShed,
  kDeadlinePassed,
  kOffloaded,
  kDuplicate,
  kCrossedCompaction,
  kMemberRejected,
  kHistoryRead,
  kHistoryFromLog,
  kWaitedForHistory,
  kWaitedForKeys,
  kLogGap,
  kGroupExpired,
  kLostRace,
  kYielded,
  kYieldedInVain,
  kPutRepeated,
  kPutSettledByChain,
  kPutUnsettled,
  kStrayRemoved,
  kOrphanWithdrawn,
  kArchiveFailed,
  kMergeLost,
  kUpkeepFailed,
  kSlowedForUpkeep,
};

/// Each counter's key in `Statistics::events`.
inline constexpr std::array kCounterNames = {"overload",         "shed",
                                             "deadline_passed",  "offloaded",
                                             "duplicate",        "crossed_compaction",
                                             "member_rejected",  "history_read",
                                             "history_from_log", "waited_for_history",
                                             "waited_for_keys",  "log_gap",
                                             "group_expired",    "lost_race",
                                             "yielded",          "yielded_in_vain",
                                             "put_repeated",     "put_settled_by_chain",
                                             "put_unsettled",    "stray_removed",
                                             "orphan_withdrawn", "archive_failed",
                                             "merge_lost",       "upkeep_failed",
                                             "slowed_for_upkeep"};
static_assert(kCounterNames.size() == static_cast<std::size_t>(Counter::kSlowedForUpkeep) + 1);

}  // namespace tiltyard::core
