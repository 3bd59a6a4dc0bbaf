// The archive's files, as last listed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/segment_set.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/segment_file.h"

namespace tiltyard::io {

class Catalog {
 public:
  /// A newest segment that was cut short. It counts as the segment of its whole frames, if any.
  struct Torn {
    core::SegmentName file;
    std::optional<core::Segment> salvage;
  };

  Catalog(Files files, const core::ArchiveTuning& tuning);

  /// References into the catalog last until this or `replace` is called.
  Task<absl::Status> refresh();
  /// Notes that `added` is whole, and that `removed` are gone.
  absl::Status replace(const std::vector<core::SegmentName>& removed,
                       const core::SegmentName& added);

  const core::SegmentSet& segments() const { return set_; }
  SegmentFile& file(const core::SegmentName& name) { return files_by_name_.at(name); }
  std::vector<core::SegmentName> names() const;
  const std::vector<Torn>& torn() const { return torn_; }
  /// The index files of superseded segments. Each is given once.
  std::vector<std::string> take_stale_indices();

 private:
  struct Names {
    std::vector<core::SegmentName> segments;
    std::vector<core::SegmentName> indices;
  };

  Task<absl::StatusOr<Names>> list() const;
  Task<absl::StatusOr<Names>> list_steadily() const;
  /// Puts what can be salvaged of torn segments in their place.
  Task<absl::StatusOr<std::vector<Torn>>> salvage_tail(std::vector<core::SegmentName>& names);
  Task<absl::StatusOr<Torn>> salvage(core::SegmentName name) const;
  absl::Status adopt(const std::vector<core::SegmentName>& names);

  Files files_;
  core::ArchiveTuning tuning_;
  core::SegmentSet set_;
  std::map<core::SegmentName, SegmentFile> files_by_name_;
  std::vector<core::SegmentName> indices_;
  std::vector<Torn> torn_;
  /// The segment last seen to have its full size.
  core::SegmentName known_whole_;
};

}  // namespace tiltyard::io
