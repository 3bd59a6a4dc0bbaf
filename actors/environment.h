// All that a table's actors know of the outside world. The simulator supplies its own.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "actors/shared/key_memory.h"
#include "core/base/bytes.h"
#include "core/log/segment.h"
#include "core/upkeep/tuning.h"
#include "io/clock.h"
#include "io/store/store.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

/// Sizes and waits that change speed but never results. The simulator draws them at random, since
/// tiny values force the rare paths.
struct Tuning {
  std::size_t max_group_members = 65'535;
  std::size_t max_group_bytes = std::size_t{64} << 20;
  /// A change above this size goes into a file of its own rather than into the frame.
  std::size_t max_inline_change_bytes = std::size_t{1} << 20;
  /// What is kept in memory. Anything older is read again when needed.
  std::size_t snapshots_kept = 1024;
  std::size_t history_versions_kept = 16'384;
  /// The memory for each of those two, and for each actor's deletion files.
  std::size_t file_cache_bytes = std::size_t{32} << 20;
  /// Versions that are read together. A commit that lacks more history than this waits apart.
  std::size_t versions_read_at_once = 32;
  /// A key index that lacks more rows or fragments than this catches up while other commits go on.
  std::size_t keys_read_at_once = std::size_t{1} << 18;
  std::size_t key_files_read_at_once = 32;
  /// A key index that no write has used for this long is dropped.
  Duration key_index_lifetime = std::chrono::minutes(10);
  /// Frames are archived once this many records wait, or the oldest has waited this long.
  std::size_t archive_records = 8192;
  Duration archive_delay = std::chrono::seconds(1);
  /// If the head was last confirmed this long ago, it is scanned before the next put.
  Duration max_head_age = std::chrono::seconds(1);
  /// The wait for callers that were just answered to come back with more, on a quick store.
  Duration linger = std::chrono::milliseconds(5);
  /// This many submissions are prepared without waiting for those ahead of them.
  std::size_t eager_batch = 512;
  /// However many deadlines are missed, this many submissions may be under way together.
  std::size_t least_limit = 256;
  /// Work of this size, as `core::estimate_work` counts it, is taken off the actor's thread.
  std::size_t least_long_work = std::size_t{1} << 20;
  /// The names in one listing of others' attempts to commit.
  std::size_t attempts_listed = 256;
  core::ArchiveTuning archive;
  core::UpkeepTuning upkeep;
};

/// Called on actors' threads, so it must not block.
using Log = std::function<void(Severity, std::string)>;

/// Runs a job, now or later, on any thread.
using Executor = std::function<void(std::function<void()>)>;

/// Sixteen random bytes.
inline std::string random_seed(io::Entropy& entropy) {
  std::string seed;
  core::append_integer(seed, entropy.next());
  core::append_integer(seed, entropy.next());
  return seed;
}

struct Environment {
  absl::Time wall_time() const { return absl::UnixEpoch() + absl::FromChrono(clock->wall()); }

  std::shared_ptr<io::Store> store;
  const io::Clock* clock = nullptr;
  io::Entropy* entropy = nullptr;
  Log log = [](Severity /*severity*/, const std::string& /*message*/) {};
  /// For computations that would hold an actor's thread for long.
  Executor long_work = [](const std::function<void()>& job) { job(); };
  /// Shared by the coordinator's tables.
  std::shared_ptr<KeyMemory> key_memory =
      std::make_shared<KeyMemory>(CoordinatorOptions().max_key_index_bytes);
  TableOptions options;
  Tuning tuning;
};

}  // namespace tiltyard::actors
