// The files around a put: those that must be sound and durable before it, and the hint after it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "actors/stages/context.h"

namespace tiltyard::actors {

class SideFiles {
 public:
  /// For the members whose staged files are not in order. An error concerns all members.
  using Refusals = absl::StatusOr<std::vector<core::Reply>>;

  explicit SideFiles(const Context& context) : context_(context) {}

  /// Writes the candidate's own files, and checks and syncs its members', all together.
  Task<Refusals> write(core::CandidatePtr candidate);

  /// One of ours was published, and the table is at `version`. The hint follows in the background.
  void published(std::uint64_t version);
  void advance();
  /// Waits for the last hint.
  Task<Nothing> finish();

 private:
  Task<std::vector<absl::Status>> check(const core::Candidate& candidate);
  Task<Nothing> write_hints();

  const Context& context_;
  /// Members that passed since the last version, so that a lost race does not repeat their checks.
  absl::flat_hash_set<core::MemberPtr> passed_;
  std::optional<std::uint64_t> unhinted_version_;
  Task<Nothing> hints_;
};

}  // namespace tiltyard::actors
