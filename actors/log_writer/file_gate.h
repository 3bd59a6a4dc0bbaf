// Holds a version back until the files that its callers staged are sound and durable. That work
// goes on while the members are being resolved and built.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/context.h"

namespace tiltyard::actors {

class FileGate {
 public:
  explicit FileGate(const Context& context) : context_(context) {}

  void begin(Prepared batch);
  void advance();

  // One of these tasks may run at a time, and its argument must outlive it.

  /// Waits until few batches are under way. No version waits for a batch whose members are refused.
  Task<Nothing> catch_up();
  /// For those of its members whose files are unsound, or could not be made durable.
  Task<std::vector<core::Reply>> refusals(const core::Candidate& candidate);

  /// Whether the head has been looked for since each of these faults was found.
  bool predate_a_look(const std::vector<core::Reply>& refusals) const;
  void note_look(const std::vector<core::Reply>& refusals);

 private:
  struct Fault {
    /// Were this the last hold on some tickets, they would give up in the order of their addresses.
    std::weak_ptr<core::Ticket> ticket;
    Outcome refusal;
    bool predates_a_look = false;
  };

  Task<Nothing> check_and_sync(Prepared batch);

  const Context& context_;
  /// By `PreparedCommit::batch`.
  std::map<std::uint64_t, Task<Nothing>> under_way_;
  absl::flat_hash_map<const core::Ticket*, Fault> faults_;
};

}  // namespace tiltyard::actors
