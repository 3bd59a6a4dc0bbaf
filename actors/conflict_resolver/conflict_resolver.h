// The conflict resolver orders commits into groups. `core::Resolver` decides; this reads the log,
// the history and the keys that it needs, and hands on the groups that it closes.
#pragma once

#include <cstddef>
#include <deque>

#include "actors/actor_services.h"
#include "actors/conflict_resolver/history_backfill.h"
#include "actors/conflict_resolver/history_loader.h"
#include "actors/conflict_resolver/key_index_cache.h"
#include "actors/conflict_resolver/known_log.h"
#include "actors/environment.h"
#include "actors/outcome_table.h"
#include "actors/shared/metrics.h"
#include "core/publish/load_shedder.h"
#include "core/resolve/resolver.h"

namespace tiltyard::actors {

class ConflictResolver {
 public:
  using Inbox = ToResolver;
  static constexpr const char* kName = "resolver";

  ConflictResolver(const ActorServices& services, const Environment& environment, Metrics& metrics);

  /// Messages wait while the store is being read, so that what is read is not out of date.
  void receive(ToResolver message) { inbox_.push_back(std::move(message)); }
  void advance();

 private:
  Task<Nothing> work();
  void apply(Prepared& message);
  void apply(const Built& message);
  void apply(const Rejected& message);
  void apply(const Published& message);
  void apply(Rewind& message);

  // These two fail the submissions for which the store could not be read.
  Task<Nothing> look_up_uuids();
  /// Reads the history that is near at hand. A commit that needs more begins to wait.
  Task<Nothing> read_near_history();
  /// Reads on for the commits that wait for history. Returns how many of those waits are over.
  std::size_t advance_backfill();
  /// Commits whose deadline has passed, or that have just been failed, are not resolved.
  void drop_answered();
  void shed_hopeless();
  Task<Nothing> close_group(Instant began, const core::KeyIndices& keys);
  void report_finished();

  const ActorServices& services_;
  const Tuning& tuning_;
  Metrics& metrics_;
  OutcomeTable outcomes_;
  core::Resolver resolver_;
  KnownLog log_;
  HistoryLoader history_loader_;
  HistoryBackfill backfill_;
  KeyIndexCache key_indices_;
  core::Generation generation_ = 0;
  core::LoadShedder shedder_;
  /// One for each unpublished group.
  std::deque<core::LoadShedder::Round> rounds_;

  std::deque<ToResolver> inbox_;
  Instant waiting_since_{0};
  std::size_t unreported_ = 0;  // Commits received, and not yet reported as finished.
  std::size_t reported_held_ = 0;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
