// Whether a manifest that was put became part of the table. The put's own reply cannot say: one
// that fails may have landed, and one that succeeds may have made a stray.
#pragma once

#include <cstdint>
#include <span>

#include "core/log/frame.h"

namespace tiltyard::core {

/// `kUnknown` means that cleanup has removed the evidence.
enum class PutVerdict : std::uint8_t { kCommitted, kLost, kUnknown };

/// What is known of the log of a table that has reached our version.
struct LogEvidence {
  /// Any confirmed frames.
  std::span<const FramePtr> frames;
  const pb::LogMarker& tip;
  /// Frames after `tip` may have been hidden by a version that is gone.
  bool may_hide_frames = false;
};

PutVerdict verdict_on(const Frame& ours, const LogEvidence& evidence);

}  // namespace tiltyard::core
