// What the publisher knows of the table's newest version.
#pragma once

#include <string>

#include "core/log/head_scan.h"
#include "core/table/head.h"

namespace tiltyard::core {

struct KnownHead {
  /// Moves on to a version that the scan found. It is not durable until it has been synced: Lance's
  /// writers sync nothing, and another coordinator may not have finished.
  void follow(const HeadScan& scan);
  /// Moves on to the next version, which we put and which is therefore durable.
  void advance(Head next, std::string next_tag);
  void mark_durable();

  Head head;
  /// The store's tag of the head's manifest. A listing that shows it is of the same table.
  std::string tag;
  /// The contents of `_tiltyard/identity`. Empty until the table is known to have one.
  std::string identity;

  /// Versions or files have been found missing since we last published, so the head may be an
  /// orphan, or built on one.
  bool has_holes = false;

  bool is_durable = true;
  /// The newest version whose files are all known to be durable.
  StatePtr last_durable = head.state;
};

}  // namespace tiltyard::core
