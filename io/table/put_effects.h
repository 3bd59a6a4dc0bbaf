// Carries out those of the publisher's effects that write or remove a version of our own.
#pragma once

#include <cstdint>

#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

// core/publish/effects.h says what each effect means.

Task<core::event::PutAnswered> perform(const Files& files, core::effect::PutManifest effect);
Task<core::event::ManifestSynced> perform(const Files& files, core::effect::SyncManifest effect);
Task<core::event::Withdrawn> perform(const Files& files, core::effect::Withdraw effect);
Task<core::event::AttemptsListed> perform(const Files& files, core::effect::ListAttempts effect);

/// Writes the candidate's deletion files and its `.txn`, if it has a version.
Task<absl::Status> write_version_files(const Files& files, core::CandidatePtr candidate);

/// Whether the file under the name of the candidate's manifest is that manifest.
Task<absl::StatusOr<bool>> holds_manifest_of(const Files& files, const core::Candidate& candidate);

/// Removes the manifest of a candidate that lost, if the store is seen to have it, and says whether
/// it did. An error means that the stray was seen and may still be there.
Task<absl::StatusOr<bool>> remove_stray(const Files& files, core::CandidatePtr candidate);

/// Removes what `write_version_files` wrote. Whatever fails to go is left for Lance's cleanup.
Task<Nothing> remove_version_files(const Files& files, core::CandidatePtr candidate);

/// A failure is ignored, since the version is committed and the next one brings a new hint.
Task<Nothing> write_version_hint(const Files& files, std::uint64_t version);

}  // namespace tiltyard::io
