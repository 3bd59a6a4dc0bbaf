// The log writer's care for the files that callers staged. They are checked and synced while their
// members are being resolved and built.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/stages/context.h"

namespace tiltyard::actors {

class StagedFiles {
 public:
  explicit StagedFiles(const Context& context) : context_(context) {}

  void begin(Prepared batch);
  void advance();
  /// For those of its members whose files are unsound, or could not be made durable. One such task
  /// may run at a time, and `candidate` must outlive it.
  Task<std::vector<core::Reply>> refusals(const core::Candidate& candidate);

 private:
  Task<Nothing> check_and_sync(Prepared batch);

  const Context& context_;
  /// By `Member::batch`.
  std::map<std::uint64_t, Task<Nothing>> under_way_;
  absl::flat_hash_map<core::TicketPtr, Outcome> faults_;
};

}  // namespace tiltyard::actors
