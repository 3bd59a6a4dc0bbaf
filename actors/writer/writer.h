// The writer takes submissions from callers, has them prepared in batches and in order, and answers
// those whose deadline passes, or is about to.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/admission.h"
#include "actors/shared/metrics.h"
#include "actors/writer/paused_queue.h"
#include "actors/writer/preparer.h"
#include "core/publish/overload_control.h"
#include "core/publish/pacer.h"

namespace tiltyard::actors {

class Writer {
 public:
  using Inbox = ToWriter;
  static constexpr const char* kName = "writer";

  Writer(const ActorServices& services, const Environment& environment, Admission& admission,
         Metrics& metrics);

  void receive(Submit message);
  void receive(Finished message);
  void receive(const Published& message);
  void receive(Rewind message);
  void receive(Close message);
  void receive(Pause message);
  void receive(UpkeepStopped /*message*/) { upkeep_has_stopped_ = true; }
  void advance();

 private:
  void watch_deadline(const Arrival& arrival);
  void give_up_until(Instant deadline, std::string_view reason);
  Task<Nothing> prepare_batches();
  void shed_hopeless(Instant now);
  /// Takes the oldest that wait, as many as there is room for.
  std::vector<Arrival> take_batch(Instant now);
  void pass_close_on();

  const ActorServices& services_;
  const TableOptions& options_;
  Admission& admission_;
  Metrics& metrics_;
  Preparer preparer_;
  core::Pacer pacer_;
  core::OverloadControl overload_;
  Alarm pace_alarm_;
  Alarm deadline_alarm_;

  std::deque<Arrival> waiting_;
  PausedQueue paused_;
  std::vector<std::shared_ptr<Completion>> awaiting_drain_;
  /// Every unanswered submission, by deadline, and some that were answered since the last sweep.
  absl::btree_multimap<Instant, std::weak_ptr<PendingOutcome>> deadlines_;
  std::size_t sweep_at_ = 0;
  std::size_t bytes_since_sweep_ = 0;
  std::vector<Close> closing_;
  bool upkeep_has_stopped_ = false;
  bool has_closed_ = false;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
