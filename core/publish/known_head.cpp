#include "core/publish/known_head.h"

#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {

void KnownHead::follow(const HeadScan& scan) {
  INVARIANT(scan.head.version() > head.version());
  // Only our own take-over changes which epoch we hold.
  const std::optional<std::uint64_t> held_epoch = head.held_epoch;
  head = scan.head;
  head.held_epoch = held_epoch;
  tag = scan.tag;
  has_holes |= scan.has_holes;
  is_durable = false;
  if (scan.durable && scan.durable->header.version() > last_durable->header.version())
    last_durable = scan.durable;
}

void KnownHead::advance(Head next, std::string next_tag) {
  INVARIANT(is_durable);
  INVARIANT(next.version() == head.version() + 1);
  head = std::move(next);
  tag = std::move(next_tag);
  has_holes = false;
  last_durable = head.state;
}

void KnownHead::mark_durable() {
  is_durable = true;
  last_durable = head.state;
}

}  // namespace tiltyard::core
