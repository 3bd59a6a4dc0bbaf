#include "io/table/archive/archive_writer.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <string>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/status.h"

namespace tiltyard::io {
namespace {

/// A backlog is worked off over several calls, so that none takes long.
constexpr int kMaxMergesAtOnce = 8;

/// How many frames at the front follow on from each other, start before `end`, and fit in
/// `max_bytes`. At least one.
std::size_t frames_in_run(std::span<const core::FrameView> frames, std::uint64_t end,
                          std::size_t max_bytes) {
  INVARIANT(!frames.empty());
  std::size_t bytes = core::kSegmentHeader.size() + frames.front().bytes.size();
  std::size_t count = 1;
  for (; count < frames.size(); ++count) {
    const core::FrameView& frame = frames[count];
    bytes += frame.bytes.size();
    if (frame.first_offset != frames[count - 1].end_offset() || frame.first_offset >= end ||
        bytes > max_bytes) {
      break;
    }
  }
  return count;
}

/// The contents of one segment with all the frames of `segments`, which are whole, in order, and
/// without a gap. It takes their memory, since a copy would double what a merge needs, and so it
/// sets `frames` to views of the result.
absl::StatusOr<core::Pieces> join_segments(std::vector<FrameBlock> segments,
                                           std::vector<core::FrameView>& frames) {
  core::Pieces contents = one_piece(std::string(core::kSegmentHeader));
  std::uint64_t next = segments.front().frames.front().first_offset;
  frames.clear();
  for (FrameBlock& segment : segments) {
    const auto first_new =
        std::ranges::lower_bound(segment.frames, next, {}, &core::FrameView::first_offset);
    if (first_new == segment.frames.end()) continue;
    const OffsetRange offsets{next, segment.frames.back().end_offset()};
    const auto position = static_cast<std::size_t>(first_new->bytes.data() - segment.bytes->data());
    segment.bytes->erase(0, position);
    ASSIGN_OR_RETURN(const auto moved, core::split_frames(*segment.bytes, position, offsets));
    frames.insert(frames.end(), moved.begin(), moved.end());
    contents.push_back(std::move(segment.bytes));
    next = offsets.end;
  }
  return contents;
}

}  // namespace

Task<absl::Status> ArchiveWriter::store(const std::vector<core::FramePtr>& frames) {
  CO_RETURN_IF_ERROR(co_await repair_torn_segments());
  std::vector<core::FrameView> views;
  for (const core::FramePtr& frame : frames) {
    CO_ASSIGN_OR_RETURN(const core::FrameView view, core::expect_frame(frame->bytes));
    CO_RETURN_IF_ERROR(catalog_->segments().check_agrees(view));
    views.push_back(view);
  }
  for (std::span<const core::FrameView> rest = views; !rest.empty();) {
    const core::SegmentName* next = catalog_->segments().reaching(rest.front().first_offset);
    const bool held = next != nullptr && next->first <= rest.front().first_offset;
    std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
    if (next != nullptr) end = held ? next->end : next->first;
    const auto run = rest.first(frames_in_run(rest, end, tuning_.max_segment_bytes));
    rest = rest.subspan(run.size());
    if (held) {
      CO_RETURN_IF_ERROR(co_await compare_and_sync(*next, run));
    } else {
      CO_RETURN_IF_ERROR(co_await sync_preceding_segment(run.front().first_offset));
      const auto written = co_await write_segment(run);
      CO_RETURN_IF_ERROR(written.status());
    }
  }
  co_return absl::OkStatus();
}

/// Makes the segment before `offset` durable, since its writer may not have synced it. If a power
/// cut took that segment and left ours, the hole would never be filled, because coordinators
/// archive only what follows the archive's end.
Task<absl::Status> ArchiveWriter::sync_preceding_segment(std::uint64_t offset) const {
  const std::vector<core::SegmentName>& live = catalog_->segments().live();
  const auto later = std::ranges::lower_bound(live, offset, {}, &core::SegmentName::first);
  if (later == live.begin()) co_return absl::OkStatus();
  co_return co_await make_durable(*std::prev(later));
}

/// Replaces each torn segment with a segment of its whole frames. This must happen before new
/// frames are added, because only the newest segment may be torn: anywhere else it counts as
/// damage.
Task<absl::Status> ArchiveWriter::repair_torn_segments() {
  const std::vector<Catalog::Torn> torn = catalog_->torn();
  if (torn.empty()) co_return absl::OkStatus();
  for (const auto& [file, salvage] : torn) {
    if (salvage) {
      CO_ASSIGN_OR_RETURN(const auto frames, core::split_segment(salvage->name, salvage->bytes));
      const auto written = co_await write_segment(frames);
      CO_RETURN_IF_ERROR(written.status());
    }
    const std::vector<std::string> paths = {file.path(), file.index_path()};
    CO_RETURN_IF_ERROR(co_await files_->remove(paths));
  }
  co_return co_await catalog_->refresh();
}

Task<absl::Status> ArchiveWriter::compare_and_sync(core::SegmentName holder,
                                                   std::span<const core::FrameView> frames) {
  CO_ASSIGN_OR_RETURN(FrameBlock block,
                      co_await catalog_->file(holder).read(frames.front().first_offset,
                                                           frames.back().first_offset, 0));
  CO_RETURN_IF_ERROR(core::about(holder.path(), core::extend_frames(block.frames, frames)));
  co_return co_await make_durable(holder);
}

Task<absl::Status> ArchiveWriter::merge(const std::set<core::SegmentName>& skipped,
                                        std::vector<core::SegmentName>& damaged) {
  damaged.clear();
  for (int i = 0; i < kMaxMergesAtOnce; ++i) {
    std::vector<core::SegmentName> names = catalog_->names();
    std::erase_if(names, [&](const auto& name) { return skipped.contains(name); });
    CO_ASSIGN_OR_RETURN(const auto mergeable, core::SegmentSet::of(std::move(names)));
    const std::vector<core::SegmentName> inputs = mergeable.plan_merge(tuning_);
    if (inputs.empty()) break;
    CO_RETURN_IF_ERROR(co_await merge_into_one(inputs, damaged));
  }
  co_return absl::OkStatus();
}

Task<absl::Status> ArchiveWriter::merge_into_one(std::vector<core::SegmentName> inputs,
                                                 std::vector<core::SegmentName>& damaged) {
  const std::optional<core::SegmentName> whole = core::name_concatenation(inputs);
  const bool streams =
      whole && whole->size > tuning_.merge_buffer_bytes && files_->copies_excerpts();
  auto merging = streams ? concatenate(inputs, *whole, damaged) : join_in_memory(inputs, damaged);
  CO_ASSIGN_OR_RETURN(const core::SegmentName merged, co_await merging);

  std::vector<std::string> paths;
  for (const core::SegmentName& name : inputs) {
    // An input may be removed only because one durable segment now holds all of its frames.
    INVARIANT(merged.first <= name.first && name.end <= merged.end);
    if (!merged.supersedes(name)) continue;
    paths.push_back(name.path());
    if (name.size >= tuning_.small_segment_bytes) paths.push_back(name.index_path());
  }
  CO_RETURN_IF_ERROR(co_await files_->remove(paths));
  co_return catalog_->replace(inputs, merged);
}

Task<absl::StatusOr<core::SegmentName>> ArchiveWriter::join_in_memory(
    const std::vector<core::SegmentName>& inputs, std::vector<core::SegmentName>& damaged) {
  std::vector<Task<absl::StatusOr<FrameBlock>>> reads;
  reads.reserve(inputs.size());
  for (const core::SegmentName& name : inputs) reads.push_back(catalog_->file(name).read_whole());
  std::vector<FrameBlock> blocks;
  std::vector<core::FrameView> frames;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    damaged = {inputs[i]};
    CO_ASSIGN_OR_RETURN(FrameBlock block, co_await reads[i]);
    CO_RETURN_IF_ERROR(core::about(inputs[i].path(), core::extend_frames(frames, block.frames)));
    blocks.push_back(std::move(block));
  }
  damaged = inputs;
  if (inputs.front().end == frames.back().end_offset()) {
    CO_RETURN_IF_ERROR(co_await make_durable(inputs.front()));
    co_return inputs.front();
  }
  CO_ASSIGN_OR_RETURN(core::Pieces contents, join_segments(std::move(blocks), frames));
  co_return co_await write_segment(frames, std::move(contents));
}

Task<absl::StatusOr<core::SegmentName>> ArchiveWriter::concatenate(
    const std::vector<core::SegmentName>& inputs, core::SegmentName name,
    std::vector<core::SegmentName>& damaged) {
  core::SegmentIndex::Builder builder(name, tuning_.seek_bytes);
  File file{name.path(), one_piece(std::string(core::kSegmentHeader))};
  for (const core::SegmentName& input : inputs) {
    damaged = {input};
    CO_RETURN_IF_ERROR(co_await scan(input, builder, file.excerpts));
  }
  damaged = inputs;
  const core::Pieces index = one_piece(std::move(builder).finish());
  co_await write_index(name, index);
  const absl::Status created = co_await files_->create(file);
  // Another writer's file is not trusted until it has been compared with the inputs.
  if (absl::IsAlreadyExists(created)) co_return co_await join_in_memory(inputs, damaged);
  CO_RETURN_IF_ERROR(created);
  CO_RETURN_IF_ERROR(enter_in_catalog(name, *index.front()));
  co_return name;
}

Task<absl::Status> ArchiveWriter::scan(core::SegmentName input, core::SegmentIndex::Builder& index,
                                       std::vector<Excerpt>& excerpts) {
  SegmentFile& file = catalog_->file(input);
  std::uint64_t position = core::kSegmentHeader.size();
  for (std::uint64_t offset = input.first; offset < input.end;) {
    CO_ASSIGN_OR_RETURN(const FrameBlock block,
                        co_await file.read(offset, offset, tuning_.merge_buffer_bytes));
    // Each read ends at a seek point, so the next one starts there.
    INVARIANT(block.frames.front().first_offset == offset);
    for (const core::FrameView& frame : block.frames) {
      CO_RETURN_IF_ERROR(catalog_->segments().check_agrees(frame));
      CO_RETURN_IF_ERROR(core::about(file.path(), index.add(frame)));
    }
    const std::string_view bytes(block.frames.front().bytes.begin(),
                                 block.frames.back().bytes.end());
    excerpts.emplace_back(file.path(), position, bytes);
    position += bytes.size();
    offset = block.frames.back().end_offset();
  }
  if (position == input.size) co_return absl::OkStatus();
  co_return core::corrupt("%s: the segment's frames are not those that its name gives",
                          file.path());
}

Task<absl::StatusOr<core::SegmentName>> ArchiveWriter::write_segment(
    std::span<const core::FrameView> frames) {
  CO_ASSIGN_OR_RETURN(core::Segment segment, core::encode_segment(frames));
  core::Pieces contents = one_piece(std::move(segment.bytes));
  co_return co_await write_segment(frames, std::move(contents));
}

Task<absl::StatusOr<core::SegmentName>> ArchiveWriter::write_segment(
    std::span<const core::FrameView> frames, core::Pieces contents) {
  CO_ASSIGN_OR_RETURN(const core::SegmentName name, core::name_segment(frames));
  INVARIANT(core::size_of(contents) == name.size);
  CO_ASSIGN_OR_RETURN(std::string built,
                      core::SegmentIndex(name).build(frames, tuning_.seek_bytes));
  const core::Pieces index = one_piece(std::move(built));
  co_await write_index(name, index);
  const File file{name.path(), std::move(contents)};
  const absl::Status created = co_await files_->create(file);
  if (absl::IsAlreadyExists(created)) {
    const SegmentFile existing(*files_, name, tuning_);
    CO_ASSIGN_OR_RETURN(FrameBlock block, co_await existing.read_whole());
    CO_RETURN_IF_ERROR(core::about(name.path(), core::extend_frames(block.frames, frames)));
    CO_RETURN_IF_ERROR(co_await make_durable(name));
  } else if (!created.ok()) {
    co_return created;
  }
  CO_RETURN_IF_ERROR(enter_in_catalog(name, *index.front()));
  co_return name;
}

/// It comes before the segment, so that readers normally find both. A failure is harmless, since a
/// reader that finds no index builds its own.
Task<Nothing> ArchiveWriter::write_index(core::SegmentName name, core::Pieces index) const {
  if (name.size < tuning_.small_segment_bytes) co_return Nothing();
  const File file{name.index_path(), std::move(index)};
  const absl::Status written = co_await files_->create(file);
  written.IgnoreError();
  co_return Nothing();
}

absl::Status ArchiveWriter::enter_in_catalog(const core::SegmentName& name,
                                             std::string_view index) {
  RETURN_IF_ERROR(catalog_->replace({}, name));
  INVARIANT(catalog_->segments().reaching(name.end - 1) != nullptr);
  catalog_->file(name).adopt_index(index, keep_filters_);
  return absl::OkStatus();
}

/// Syncs a segment that already exists. The process that wrote it may still be syncing it, or may
/// have died before it did.
Task<absl::Status> ArchiveWriter::make_durable(core::SegmentName name) const {
  const std::vector<std::string> paths = {name.path()};
  const std::vector<absl::Status> synced = co_await files_->sync(paths);
  co_return synced.front();
}

Task<Nothing> ArchiveWriter::tidy_indices() {
  std::vector<std::string> stale = catalog_->take_stale_indices();
  std::vector<core::SegmentName> rebuilt;
  for (const core::SegmentName& name : catalog_->segments().live()) {
    if (catalog_->file(name).index_to_save() == nullptr) continue;
    rebuilt.push_back(name);
    stale.push_back(name.index_path());
  }
  if (stale.empty()) co_return Nothing();
  absl::Status status = co_await files_->remove(stale);
  for (std::size_t i = 0; i < rebuilt.size() && status.ok(); ++i) {
    SegmentFile& segment = catalog_->file(rebuilt[i]);
    const File file{rebuilt[i].index_path(), one_piece(*segment.index_to_save())};
    status = co_await files_->create(file);
    if (status.ok()) segment.adopt_index(*file.contents.front(), keep_filters_);
  }
  co_return Nothing();
}

}  // namespace tiltyard::io
