#include "core/log/marker.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "core/base/status.h"
#include "core/log/frame.h"

namespace tiltyard::core {
namespace {

/// Each version adds at most one frame and one epoch, and a frame has at least one record.
bool is_reachable(std::uint64_t version, std::uint64_t next_offset, std::uint64_t epoch) {
  return next_offset > 0 && (next_offset - 1) / kMaxFrameRecords < version && epoch <= version &&
         std::max(next_offset, epoch) <= kMaxLogCounter;
}

}  // namespace

// The value is "<format> <version> <group> <next offset> <epoch>".

void set_marker(pb::Manifest& manifest, const pb::LogMarker& marker) {
  (*manifest.mutable_table_metadata())[kMarkerKey] =
      absl::StrFormat("%d %d %s %d %d", kLogFormatVersion, marker.version(), marker.group(),
                      marker.next_offset(), marker.epoch());
}

absl::StatusOr<pb::LogMarker> marker_of(const pb::Manifest& manifest) {
  pb::LogMarker marker;
  const auto found = manifest.table_metadata().find(kMarkerKey);
  if (found == manifest.table_metadata().end()) return marker;

  const std::vector<std::string> words = absl::StrSplit(found->second, absl::MaxSplits(' ', 5));
  std::uint32_t format = 0;
  if (absl::SimpleAtoi(words[0], &format) && format > kLogFormatVersion) {
    return unsupported("the table's log has format %d, which needs a later tiltyard", format);
  }
  std::uint64_t version = 0;
  std::uint64_t next_offset = 0;
  std::uint64_t epoch = 0;
  if (format == 0 || words.size() != 5 || !absl::SimpleAtoi(words[1], &version) ||
      !absl::SimpleAtoi(words[3], &next_offset) || !absl::SimpleAtoi(words[4], &epoch) ||
      version > manifest.version() || !is_reachable(version, next_offset, epoch)) {
    return corrupt("table_metadata[\"%s\"] is damaged, or was changed by another writer",
                   kMarkerKey);
  }
  marker.set_version(version);
  marker.set_group(words[2]);
  marker.set_next_offset(next_offset);
  marker.set_epoch(epoch);
  return marker;
}

}  // namespace tiltyard::core
