#include "actors/writer/writer.h"

#include <algorithm>
#include <utility>

namespace tiltyard::actors {

Writer::Writer(const Context& context)
    : context_(context),
      preparer_(context),
      pacer_({.max_linger = context.tuning().max_linger,
              .interval = context.options().publish_interval,
              .eager_batch = context.tuning().eager_batch,
              .max_unfinished = context.options().max_in_flight}),
      pace_alarm_(context),
      deadline_alarm_(context) {}

void Writer::receive(Submit message) {
  if (waiting_.empty()) waiting_since_ = message.sent;
  for (Arrival& arrival : message.arrivals) {
    watch(arrival);
    waiting_.push_back(std::move(arrival));
  }
  pacer_.observe(context_.board->in_flight());
}

void Writer::receive(Finished message) { pacer_.finished(message.members, context_.now()); }

void Writer::receive(const Published& message) { preparer_.remember(*message.candidate); }

void Writer::receive(Close message) {
  pacer_.hurry();
  closing_.push_back(std::move(message));
}

void Writer::advance() {
  give_up_until(context_.now(), "its deadline passed");
  if (!tickets_.empty()) deadline_alarm_.set(tickets_.begin()->first);
  keep_running(work_, [this] { return prepare_batches(); });
  if (!closing_.empty()) pass_close_on();
}

void Writer::watch(const Arrival& arrival) {
  bytes_since_sweep_ += arrival.bytes;
  if (tickets_.size() >= sweep_at_ || bytes_since_sweep_ > context_.options().max_in_flight_bytes) {
    bytes_since_sweep_ = 0;
    absl::erase_if(tickets_, [](const auto& entry) {
      const core::TicketPtr ticket = entry.second.lock();
      return !ticket || ticket->answered();
    });
    // Those that gave up have left room for more, so they cannot be allowed to pile up.
    std::erase_if(waiting_, [](const Arrival& other) { return other.ticket->answered(); });
    sweep_at_ = (2 * tickets_.size()) + 256;
  }
  tickets_.emplace(arrival.deadline, arrival.ticket);
}

void Writer::give_up_until(Instant deadline, std::string_view reason) {
  while (!tickets_.empty() && tickets_.begin()->first <= deadline) {
    const core::TicketPtr ticket = tickets_.begin()->second.lock();
    tickets_.erase(tickets_.begin());
    sweep_at_ -= std::min<std::size_t>(sweep_at_, 1);
    if (!ticket || ticket->answered()) continue;
    context_.board->count(Event::kDeadlinePassed);
    ticket->give_up(reason);
  }
}

Task<Nothing> Writer::prepare_batches() {
  while (const std::optional<Instant> start = pacer_.start_of(waiting_.size())) {
    const Instant began = context_.now();
    if (began < *start) {
      pace_alarm_.set(*start);
      break;
    }
    std::vector<Arrival> batch = std::exchange(waiting_, {});
    std::erase_if(batch, [](const Arrival& arrival) { return arrival.ticket->answered(); });
    if (batch.empty()) break;
    const Duration queued = began - waiting_since_;
    const bool alone = pacer_.unfinished() == 0;
    pacer_.started(batch.size(), began);

    Prepared prepared = co_await preparer_.prepare(std::move(batch), alone);
    prepared.sent = context_.now();
    context_.board->count_batch(&Statistics::writer, queued, prepared.sent - began);
    context_.peers.log_writer(prepared);
    context_.peers.resolver(std::move(prepared));
  }
  co_return Nothing{};
}

void Writer::pass_close_on() {
  const Instant deadline = std::ranges::min(closing_, {}, &Close::deadline).deadline;
  if (context_.now() >= deadline) {
    give_up_until(Instant::max(), "the coordinator closed");
  } else if (!waiting_.empty() || pacer_.unfinished() > 0) {
    deadline_alarm_.set(deadline);
    return;
  }
  for (Close& close : std::exchange(closing_, {})) context_.peers.log_writer(std::move(close));
}

}  // namespace tiltyard::actors
