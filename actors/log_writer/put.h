// The put-if-absent of one manifest, and finding out what became of it.
#pragma once

#include <optional>
#include <string>

#include "actors/context.h"
#include "actors/log_writer/head_tracker.h"

namespace tiltyard::actors {

struct Settlement {
  core::PutVerdict fate = core::PutVerdict::kLost;
  /// Why it was lost, unless that was to another writer.
  absl::Status error;
  /// Where the table stands, unless that is at our version or was not asked.
  std::optional<core::HeadScan> found;
  /// The store's tag of our manifest, if it is the head.
  std::string tag;
};

/// The candidate must be built on the tracker's head, and its other files be durable.
class Put {
 public:
  Put(const Context& context, HeadTracker& tracker, core::CandidatePtr candidate)
      : context_(&context), tracker_(&tracker), candidate_(std::move(candidate)) {}

  const core::CandidatePtr& candidate() const { return candidate_; }
  /// Whether the manifest's name may ever have held our bytes.
  bool may_have_landed() const { return may_have_landed_; }

  /// Repeats the same bytes, for a bounded time, until the name is taken, and then asks whose it
  /// is. After an error the put may yet land: nothing else may be published until a later call
  /// succeeds, or the table has reached that version.
  Task<absl::StatusOr<Settlement>> settle();

 private:
  Task<absl::StatusOr<Settlement>> attempt();
  Task<absl::StatusOr<Settlement>> ask_the_chain(core::VersionListing latest);
  std::string path() const {
    return core::manifest_path(candidate_->head.version(), candidate_->base.naming);
  }

  const Context* context_;
  HeadTracker* tracker_;
  core::CandidatePtr candidate_;
  bool may_have_landed_ = false;
  bool name_is_taken_ = false;
  bool created_ = false;
};

/// Removes the files of a candidate that is certainly no part of the table, and its manifest if
/// that may have landed as a stray. Whatever fails to go is left for Lance's cleanup.
Task<Nothing> remove_leftovers(const Context& context, core::CandidatePtr candidate,
                               bool may_have_landed);

}  // namespace tiltyard::actors
