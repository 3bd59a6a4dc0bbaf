// What a table's pipeline has done since it was opened.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tiltyard/options.h"
#include "tiltyard/upkeep.h"

namespace tiltyard {

/// Where one actor spent its time.
struct StageTimes {
  /// Messages handled: batches for the writer, and groups for the other actors.
  std::uint64_t batches = 0;
  /// The total time that they waited for the actor, and that it spent on them, I/O included.
  Duration queued{0};
  Duration working{0};
};

struct Statistics {
  std::uint64_t in_flight = 0;
  std::uint64_t versions = 0;
  std::uint64_t transactions = 0;
  std::uint64_t manifest_bytes = 0;

  StageTimes writer;
  StageTimes resolver;
  StageTimes builder;
  StageTimes log_writer;

  /// How often each uncommon thing happened, such as "lost_race". Zeros are listed too.
  std::map<std::string, std::uint64_t> events;
  /// Files read, measured, synced, written, created or removed, and listings, by kind.
  std::map<std::string, std::uint64_t> store_requests;

  /// The memory that the table's key indices take now, with what is set aside for one that loads.
  std::uint64_t key_index_bytes = 0;
  /// Of the newest version seen.
  std::uint64_t fragments = 0;
  /// Its merges and barriers also count among the versions and transactions above.
  UpkeepReport upkeep;
};

}  // namespace tiltyard
