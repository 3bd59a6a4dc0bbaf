// The archive's files, as last listed.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/combined_index_set.h"
#include "core/log/lost_uuids.h"
#include "core/log/segment_set.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/segment_file.h"

namespace tiltyard::io {

class Catalog {
 public:
  /// A segment at the end of the archive that is shorter than its name says. `salvage` is the
  /// segment made of its whole frames, if it has any, and takes its place in the catalog.
  struct Torn {
    core::SegmentName file;
    std::optional<core::Segment> salvage;
  };

  Catalog(Files files, const core::ArchiveTuning& tuning);

  /// Lists the archive again. This and `replace` invalidate all references into the catalog.
  Task<absl::Status> refresh();
  /// Notes that `added` is whole, and that `removed` are gone.
  absl::Status replace(const std::vector<core::SegmentName>& removed,
                       const core::SegmentName& added);
  /// Notes that the shard exists. It invalidates references into `combined()`.
  void add_shard(const core::ShardName& name);

  const core::SegmentSet& segments() const { return set_; }
  SegmentFile& file(const core::SegmentName& name) { return files_by_name_.at(name); }
  /// The file of `segments().live()[place]`.
  SegmentFile& live_file(std::size_t place) { return file(set_.live()[place]); }
  const core::CombinedIndexSet& combined() const { return combined_; }
  std::vector<core::SegmentName> names() const;
  const std::vector<Torn>& torn() const { return torn_; }
  const core::LostUuids& lost_uuids() const { return lost_uuids_; }
  /// Returns the paths of index files whose segments have been merged away. Each is returned once.
  std::vector<std::string> take_stale_indices();

  /// The place of the oldest live segment whose filters fit in `max_filter_bytes`.
  std::size_t first_kept() const { return first_kept_; }
  /// Has the segments before that one forget what they have read of their indices, unless it is
  /// little. No call but `probe_filters` may be under way on any of them.
  void trim();
  /// The memory that segments' indices take.
  std::size_t cached_bytes() const;

 private:
  struct Names {
    std::vector<core::SegmentName> segments;
    std::vector<core::SegmentName> indices;
    std::set<core::ShardName> shards;
    std::vector<std::string> lost_uuids;
  };

  Task<absl::StatusOr<Names>> list() const;
  Task<absl::StatusOr<Names>> list_until_stable() const;
  Task<absl::Status> read_lost_uuids(std::string name);
  /// Finds the torn segments at the end of `names`, and replaces each with what can be salvaged of
  /// it.
  Task<absl::StatusOr<std::vector<Torn>>> salvage_tail(std::vector<core::SegmentName>& names);
  Task<absl::StatusOr<Torn>> salvage(core::SegmentName name) const;
  absl::Status adopt(const std::vector<core::SegmentName>& names, std::set<core::ShardName> shards);

  Files files_;
  core::ArchiveTuning tuning_;
  core::SegmentSet set_;
  core::CombinedIndexSet combined_;
  std::size_t first_kept_ = 0;
  std::map<core::SegmentName, SegmentFile> files_by_name_;
  std::vector<core::SegmentName> indices_;
  std::vector<Torn> torn_;
  core::LostUuids lost_uuids_;
  /// The names of the files that those came from.
  std::set<std::string> lost_uuid_files_;
  /// The segment last seen to have its full size.
  core::SegmentName known_whole_;
};

}  // namespace tiltyard::io
