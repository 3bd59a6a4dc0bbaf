// All that the publisher can be told: by the other actors, by the store, and by the clock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/instant.h"
#include "core/log/head_scan.h"
#include "core/manifest/candidate.h"
#include "core/publish/rival_detector.h"

namespace tiltyard::core {

/// A member whose staged files are missing, are not as it says, or could not be synced.
struct StagedFileFault {
  Reply refusal;
  Instant found_at;
};

/// Some file of the known head was not found.
struct MissingFile {
  /// One that the candidate keeps. Empty if all those were found.
  std::string inherited;
  Instant found_at;
};

namespace event {

// From the other actors.

struct Built {
  Generation generation;
  CandidatePtr candidate;
  Instant sent;
};

/// A caller wants to know of versions that other writers have made.
struct RefreshAsked {};

/// The table is closing, so what remains is published without pacing or yielding.
struct Draining {};

/// Every caller has an answer. What remains is to archive the log, by `deadline` if possible.
struct CloseAsked {
  std::uint64_t id;
  Instant deadline;
};

/// The archiver has made an attempt.
struct Archived {
  absl::Status status;
  /// The size of the frames that it no longer holds.
  std::size_t bytes_released = 0;
  bool answers_flush = false;
};

/// The time that a `WakeAt` named has come.
struct Timer {};

// Each of these answers one effect.

struct FilesWritten {
  CandidatePtr candidate;
  /// Whether the version's own files were written.
  absl::Status status;
  std::vector<StagedFileFault> faults;
  std::optional<MissingFile> missing;
};

struct HeadScanned {
  absl::StatusOr<HeadScan> scan;
  /// Empty if the table has none.
  std::string identity;
};

struct HeadSynced {
  absl::Status status;
};

struct MarkedSent {
  /// False if some member had been answered already. None is then marked.
  bool all_were_waiting;
};

struct PutAnswered {
  absl::Status status;
};

struct VersionsListed {
  absl::StatusOr<VersionListing> listing;
  /// The listing failed because the table was replaced, and our manifest is now its newest.
  bool is_orphan = false;
  /// The manifest under our version's name was read, and is not ours.
  bool name_holds_another = false;
};

struct ChainRead {
  absl::StatusOr<HeadScan> scan;
  /// The archive's frame at the candidate's first offset, or the next one that it has, if any.
  std::vector<FramePtr> archived;
};

struct ManifestSynced {
  absl::Status status;
};

struct Withdrawn {
  absl::Status status;
};

struct AttemptsListed {
  absl::StatusOr<RivalDetector::Page> page;
};

}  // namespace event

using Event =
    std::variant<event::Built, event::RefreshAsked, event::Draining, event::CloseAsked,
                 event::Archived, event::Timer, event::FilesWritten, event::HeadScanned,
                 event::HeadSynced, event::MarkedSent, event::PutAnswered, event::VersionsListed,
                 event::ChainRead, event::ManifestSynced, event::Withdrawn, event::AttemptsListed>;

}  // namespace tiltyard::core
