// The first stage: owns the submissions in flight and their deadlines, and has them prepared in
// batches, in order.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/context.h"
#include "actors/writer/preparer.h"
#include "core/publish/pacer.h"

namespace tiltyard::actors {

class Writer {
 public:
  using Inbox = ToWriter;
  static constexpr const char* kName = "writer";

  explicit Writer(const Context& context);

  void receive(Submit message);
  void receive(Finished message);
  void receive(const Published& message);
  void receive(Close message);
  void advance();

 private:
  void watch(const Arrival& arrival);
  void give_up_until(Instant deadline, std::string_view reason);
  Task<Nothing> prepare_batches();
  void pass_close_on();

  const Context& context_;
  Preparer preparer_;
  core::Pacer pacer_;
  Alarm pace_alarm_;
  Alarm deadline_alarm_;

  std::vector<Arrival> waiting_;
  Instant waiting_since_{0};
  /// Every unanswered ticket, by deadline, and some that were answered since the last sweep.
  absl::btree_multimap<Instant, std::weak_ptr<core::Ticket>> tickets_;
  std::size_t sweep_at_ = 0;
  std::size_t bytes_since_sweep_ = 0;
  std::vector<Close> closing_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
