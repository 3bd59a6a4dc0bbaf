// The writer takes submissions from callers, has them prepared in batches and in order, and answers
// those whose deadline passes.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "actors/writer/preparer.h"
#include "core/publish/pacer.h"

namespace tiltyard::actors {

class Writer {
 public:
  using Inbox = ToWriter;
  static constexpr const char* kName = "writer";

  Writer(const ActorServices& services, const TableOptions& options, const Tuning& tuning,
         Metrics& metrics);

  void receive(Submit message);
  void receive(Finished message);
  void receive(const Published& message);
  void receive(Rewind message);
  void receive(Close message);
  void advance();

 private:
  void watch_deadline(const Arrival& arrival);
  void give_up_until(Instant deadline, std::string_view reason);
  Task<Nothing> prepare_batches();
  void pass_close_on();

  const ActorServices& services_;
  const TableOptions& options_;
  Metrics& metrics_;
  Preparer preparer_;
  core::Pacer pacer_;
  Alarm pace_alarm_;
  Alarm deadline_alarm_;

  std::vector<Arrival> waiting_;
  Instant waiting_since_{0};
  /// Every unanswered submission, by deadline, and some that were answered since the last sweep.
  absl::btree_multimap<Instant, std::weak_ptr<PendingOutcome>> deadlines_;
  std::size_t sweep_at_ = 0;
  std::size_t bytes_since_sweep_ = 0;
  std::vector<Close> closing_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
