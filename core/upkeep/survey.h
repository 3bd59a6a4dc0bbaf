// What expiry must know of every version, however young: where the barriers and anchors are.
//
// A file is named by an unbroken run of versions, so when versions go, the neighbours that stay
// show which of their files are still needed. An **anchor** breaks that rule: it is a version, such
// as a Restore, that may have brought files back. No file that an anchor names is removed.
#pragma once

#include <cstdint>
#include <optional>

#include "core/log/frame.h"
#include "core/table/manifest_file.h"
#include "tiltyard/upkeep.pb.h"

namespace tiltyard::core {

/// Takes in one of our versions, which directly follows those that are accounted for. `operation`
/// is the first step of its frame.
void survey_frame(const Frame& frame, const pb::Transaction& operation, pb::VersionSurvey& survey);

/// Takes in a version that the log does not have. `parent` is null if the version before is gone.
/// It leaves `survey.version` alone, since a power cut can still undo another writer's version.
void survey_manifest(const ManifestFile& manifest, const TableState* parent,
                     pb::VersionSurvey& survey);

/// Takes in a survey of an unbroken run of our own versions, which reaches back to those that are
/// accounted for, and ends after them.
void extend_survey(const pb::VersionSurvey& later, pb::VersionSurvey& survey);

void add_anchor(std::uint64_t version, pb::VersionSurvey& survey);

bool is_barrier(const ManifestFile& manifest);

/// Whether a stale append or index build, which a barrier lets through, could damage the table if
/// it did not see this version.
bool is_essential(const ManifestFile& manifest);
/// The lowest fragment id that a Rewrite replaced, if the table has stable row ids.
std::optional<std::uint64_t> first_rewritten(const ManifestFile& manifest);

}  // namespace tiltyard::core
