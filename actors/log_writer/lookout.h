// The log writer's watch for other writers that it may be shutting out.
#pragma once

#include <cstdint>
#include <optional>

#include "actors/context.h"
#include "core/publish/rival_detector.h"
#include "core/publish/yield_policy.h"
#include "io/table/head_scan.h"

namespace tiltyard::actors {

class Lookout {
 public:
  explicit Lookout(const Context& context)
      : context_(context),
        courtesy_(context.options().max_yield),
        attempts_(context.tuning().attempts_listed) {}

  /// Call before its `.txn` file is written.
  void built(const core::Candidate& candidate);
  /// If versions come close together, lists others' attempts while the put is on its way.
  void putting(const core::Candidate& candidate);
  void published() { courtesy_.published(context_.now()); }
  void rival_published(const core::HeadScan& found);

  /// As in `core::YieldPolicy`.
  std::optional<Instant> yield_until() const { return courtesy_.yield_until(context_.now()); }
  void yielded_in_vain(Instant began) { courtesy_.yielded_in_vain(began, context_.now()); }

 private:
  Task<Nothing> list_attempts(std::uint64_t head_version);

  const Context& context_;
  core::YieldPolicy courtesy_;
  core::RivalDetector attempts_;
  Task<Nothing> listing_;
};

}  // namespace tiltyard::actors
