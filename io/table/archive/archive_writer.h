// The steps that change the archive.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/catalog.h"

namespace tiltyard::io {

/// A segment is removed only once a longer, durable one has been seen to hold its frames, so any
/// number of writers can be stopped anywhere. Each call can be repeated. NotFound means that the
/// catalog is out of date.
class ArchiveWriter {
 public:
  ArchiveWriter(const Files& files, const core::ArchiveTuning& tuning, Catalog& catalog,
                bool keep_filters)
      : files_(&files), tuning_(tuning), catalog_(&catalog), keep_filters_(keep_filters) {}

  /// Writes the frames that the archive lacks, and checks and syncs those that it has.
  Task<absl::Status> store(const std::vector<core::FramePtr>& frames);
  /// Does some of the merges that are due, leaving out the segments in `skipped`. After DataLoss,
  /// `damaged` holds the segments that may be at fault.
  Task<absl::Status> merge(const std::set<core::SegmentName>& skipped,
                           std::vector<core::SegmentName>& damaged);
  /// Saves indices that had to be rebuilt, and removes stale ones. Errors are ignored, since an
  /// index can always be rebuilt.
  Task<Nothing> tidy_indices();

 private:
  Task<absl::Status> repair_torn_segments();
  Task<absl::Status> sync_preceding_segment(std::uint64_t offset) const;
  /// Checks that `holder` has exactly these frames at their offsets, and makes it durable.
  Task<absl::Status> compare_and_sync(core::SegmentName holder,
                                      std::span<const core::FrameView> frames);
  Task<absl::Status> merge_into_one(std::vector<core::SegmentName> inputs,
                                    std::vector<core::SegmentName>& damaged);
  /// These two make one durable segment of all the frames of `inputs`, and enter it in the catalog.
  /// The first also compares the frames that several inputs have.
  Task<absl::StatusOr<core::SegmentName>> join_in_memory(
      const std::vector<core::SegmentName>& inputs, std::vector<core::SegmentName>& damaged);
  Task<absl::StatusOr<core::SegmentName>> concatenate(const std::vector<core::SegmentName>& inputs,
                                                      core::SegmentName name,
                                                      std::vector<core::SegmentName>& damaged);
  /// Checks the frames of `input`, a buffer at a time, and adds them to `index` and `excerpts`.
  Task<absl::Status> scan(core::SegmentName input, core::SegmentIndex::Builder& index,
                          std::vector<Excerpt>& excerpts);
  /// Makes the frames durable as one segment, and enters it in the catalog.
  Task<absl::StatusOr<core::SegmentName>> write_segment(std::span<const core::FrameView> frames);
  /// The same, given the segment's `contents`.
  Task<absl::StatusOr<core::SegmentName>> write_segment(std::span<const core::FrameView> frames,
                                                        core::Pieces contents);
  Task<Nothing> write_index(core::SegmentName name, core::Pieces index) const;
  absl::Status enter_in_catalog(const core::SegmentName& name, std::string_view index);
  Task<absl::Status> make_durable(core::SegmentName name) const;

  const Files* files_;
  core::ArchiveTuning tuning_;
  Catalog* catalog_;
  bool keep_filters_;
};

}  // namespace tiltyard::io
