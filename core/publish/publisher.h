// The protocol that makes candidates into versions, as a state machine: events go in, and effects
// come out. It has no clock and no store. tests/core/publish/scripts shows each of its paths.
//
// Candidates take turns, in order. A turn goes down these states, and skips those that it need not
// wait in:
//
//   settling doubt -> pacing -> yielding -> scanning -> syncing head -> awaiting files
//     -> marking sent -> putting -> archiving epoch
//
// A turn ends in one of two ways. Either the candidate is acknowledged, or there is a rewind, which
// drops every unpublished candidate and has the resolver begin again from the head.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include <absl/status/status.h>

#include "core/publish/archive_backlog.h"
#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "core/publish/known_head.h"
#include "core/publish/manifest_put.h"
#include "core/publish/put_schedule.h"

namespace tiltyard::core {

class Publisher {
 public:
  struct Settings {
    PutSchedule::Settings schedule;
    /// Whether others' versions are synced before we build on them.
    bool sync = true;
    /// Whether a sample of the files that a version inherits must be found before it is put.
    bool check_files = true;
    /// If the head was last confirmed this long ago, it is scanned before a put.
    Duration max_head_age{0};
    /// A coordinator that only reads leaves archiving to those that write, until it holds more
    /// records than this.
    std::size_t max_held_records = 0;
  };

  /// What it is waiting for. Every event is heard in every state, though a refresh or a close
  /// waits for work that is under way in the store.
  enum class State : std::uint8_t {
    kIdle,
    /// For a scan that callers asked for, or that looks for a rival's version during a yield.
    kRefreshing,
    /// For the head to be synced after a refresh, so that the held frames can be archived.
    kSyncingForArchive,
    /// For the verdict on an earlier put, whose callers were told `unknown`.
    kSettlingDoubt,
    /// For the publish interval to pass.
    kPacing,
    /// For a rival that was seen trying to commit.
    kYielding,
    /// For a scan that shows whether the candidate is still built on the head.
    kScanning,
    /// For another writer's version to be durable, before ours is built on it.
    kSyncingHead,
    /// For the candidate's files, and those that its members staged.
    kAwaitingFiles,
    /// To learn whether any member's deadline has passed.
    kMarkingSent,
    /// For the verdict on the candidate's manifest.
    kPutting,
    /// For the frame of a take-over to be archived, before its caller is answered.
    kArchivingEpoch,
    /// For the last frames to be archived.
    kClosing,
  };

  explicit Publisher(const Settings& settings)
      : settings_(settings), schedule_(settings.schedule) {}

  /// `now` never goes back.
  std::vector<Effect> step(Event event, Instant now);
  State state() const { return state_; }

 private:
  struct Queued {
    CandidatePtr candidate;
    Instant sent;
    std::optional<event::FilesWritten> files;
  };

  struct Turn {
    Instant began;
    Duration queued;
  };

  struct Refreshes {
    std::size_t waiting = 0;
    /// Those that the scan in flight will answer. A later one may need to see a later version.
    std::size_t scanning = 0;
    /// Refreshes and candidates go by turns, so that neither can starve the other.
    bool went_last = false;
  };

  // What each event means: publisher_events.cpp.
  void on(event::Built built);
  void on(event::RefreshAsked asked);
  void on(event::Draining draining);
  void on(event::CloseAsked asked);
  void on(const event::Archived& archived);
  void on(event::Timer timer);
  void on(event::FilesWritten written);
  void on(event::HeadScanned scanned);
  void on(const event::HeadSynced& synced);
  void on(event::MarkedSent marked);
  void on(event::AttemptsListed listed);
  template <class PutEvent>
  void on(PutEvent event);

  // What comes next, and the parts of a turn in their order: publisher.cpp.
  void start_next();
  void refresh();
  void scan_head(State state, effect::ScanHead effect);
  void begin_turn();
  void sync_head(State state);
  void write_files(const CandidatePtr& candidate);
  void await_files();
  void put_progressed();
  void settle_doubt(const PutResult& result);
  void conclude(const PutResult& result);

  // The ways in which a turn ends.
  void acknowledge();
  void abandon_put(const absl::Status& replaced);
  void fail(const Candidate& candidate, const absl::Status& reason);
  void follow(HeadScan scan, Freshness freshness);
  void rewind(effect::Rewind effect = {});
  void end_turn();
  void fail_table_if_replaced(const absl::Status& status);

  Settings settings_;
  State state_ = State::kIdle;
  Outbox outbox_;
  /// Not OK once the table has failed for good.
  absl::Status failure_;

  KnownHead known_;
  /// No newer version existed at this time.
  Instant head_confirmed_at_{0};
  Instant scan_began_{0};

  Generation generation_ = 0;
  /// The first one has the turn, and leaves the queue when it is put.
  std::deque<Queued> queue_;
  std::optional<Turn> turn_;
  /// The put that is under way, or in doubt. There is never a second.
  std::optional<ManifestPut> put_;

  PutSchedule schedule_;
  ArchiveBacklog backlog_;
  Refreshes refreshes_;
  bool close_waiting_ = false;
  /// The ids of closes, by the time at which each is abandoned.
  std::multimap<Instant, std::uint64_t> close_deadlines_;
};

}  // namespace tiltyard::core
