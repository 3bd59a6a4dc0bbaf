// Gets what can be got out of damaged frames. Everything here is safe on any input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "core/log/segment.h"

namespace tiltyard::core {

/// `bytes` should end in the CRC-32C of what precedes it. Returns each way to make that so by
/// changing one byte. If only one byte is damaged, the original is among them. If more are, any
/// that is found is a coincidence.
std::vector<std::string> mends_of(std::string_view bytes);

/// What damaged bytes still tell about the frames that they were.
struct Remains {
  void add(std::string_view damaged);

  /// Frames that pass their checksum once a byte is changed. They are guesses, so they never go
  /// back into the log. They only tell which uuids to refuse, and which frame came before.
  std::vector<FramePtr> mended;
  /// The uuids of whatever still looks like the start of a record.
  std::vector<std::string> uuids;
};

struct Salvage {
  /// Those that pass their checksum and lie within the segment's offsets, in order.
  std::vector<FramePtr> frames;
  /// The last frame is sound, but not the one that the name gives. So the file may be another's.
  bool misnamed = false;
  Remains remains;
};

/// Unimplemented if the segment has a frame of a later format.
absl::StatusOr<Salvage> salvage_frames(const SegmentName& name, std::string_view bytes);

}  // namespace tiltyard::core
