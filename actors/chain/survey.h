// Finds a table's head and the end of its log, by following the chain of markers down from the
// latest version.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "actors/archive/archive.h"
#include "actors/chain/versions.h"
#include "core/table/head.h"

namespace tiltyard::actors {

struct Survey {
  core::Head head;
  /// The store's tag of the head's manifest.
  std::string tag;
  /// The confirmed frames after the known head's, in order, less those that the archive was seen to
  /// hold. What lies before the first of them is archived, or lost.
  std::vector<core::FramePtr> frames;
  /// Another writer rolled the marker back, and what it stood at before can no longer be read.
  bool may_hide_frames = false;
  /// The newest version found that tiltyard published, whose files are therefore durable.
  core::StatePtr durable;
  /// Manifests that were read on the way. Not all need be ancestors of the head.
  std::vector<core::VersionPtr> versions;
};

struct SurveyTools {
  const Files& files;
  /// It is listed again only when that saves work or the chain is broken.
  Archive& archive;
  std::size_t versions_read_at_once = 32;
};

/// What has happened since `known`, which is a default Head when nothing is known. `latest` saves a
/// listing if one was just made. FailedPrecondition if the table is behind `known` or its archive.
Task<absl::StatusOr<Survey>> survey(SurveyTools tools, core::Head known,
                                    std::optional<Latest> latest = std::nullopt);

}  // namespace tiltyard::actors
