#include "io/table/archive/archive_writer.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::io {
namespace {

/// A backlog is worked off over several calls, so that none takes long.
constexpr int kMaxMergesAtOnce = 8;

/// How many frames at the front follow on from each other, start before `end`, and fit in
/// `max_bytes`. At least one.
std::size_t frames_in_run(std::span<const core::FrameView> frames, std::uint64_t end,
                          std::size_t max_bytes) {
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
      CO_RETURN_IF_ERROR(co_await confirm(*next, run));
    } else {
      CO_RETURN_IF_ERROR(co_await secure_what_precedes(run.front().first_offset));
      const auto published = co_await publish(run);
      CO_RETURN_IF_ERROR(published.status());
    }
  }
  co_return absl::OkStatus();
}

/// Coordinators archive only what follows the archive's end, so a hole behind it would stay.
Task<absl::Status> ArchiveWriter::secure_what_precedes(std::uint64_t offset) const {
  const std::vector<core::SegmentName>& live = catalog_->segments().live();
  const auto later = std::ranges::lower_bound(live, offset, {}, &core::SegmentName::first);
  if (later == live.begin()) co_return absl::OkStatus();
  co_return co_await make_durable(*std::prev(later));
}

/// Behind new frames a torn tail would be damage in the middle, so it goes first.
Task<absl::Status> ArchiveWriter::repair_torn_segments() {
  const std::vector<Catalog::Torn> torn = catalog_->torn();
  if (torn.empty()) co_return absl::OkStatus();
  for (const auto& [file, salvage] : torn) {
    if (salvage) {
      CO_ASSIGN_OR_RETURN(const auto frames, core::split_segment(salvage->name, salvage->bytes));
      const auto published = co_await publish(frames);
      CO_RETURN_IF_ERROR(published.status());
    }
    const std::vector<std::string> paths = {file.path(), file.index_path()};
    CO_RETURN_IF_ERROR(co_await files_->remove(paths));
  }
  co_return co_await catalog_->refresh();
}

Task<absl::Status> ArchiveWriter::confirm(core::SegmentName holder,
                                          std::span<const core::FrameView> frames) {
  CO_ASSIGN_OR_RETURN(FrameBlock block,
                      co_await catalog_->file(holder).read(frames.front().first_offset,
                                                           frames.back().first_offset, 0));
  CO_RETURN_IF_ERROR(core::about(holder.path(), core::extend_frames(block.frames, frames)));
  co_return co_await make_durable(holder);
}

Task<absl::Status> ArchiveWriter::merge(const std::set<core::SegmentName>& passed_over,
                                        std::vector<core::SegmentName>& suspects) {
  suspects.clear();
  for (int i = 0; i < kMaxMergesAtOnce; ++i) {
    std::vector<core::SegmentName> names = catalog_->names();
    std::erase_if(names, [&](const auto& name) { return passed_over.contains(name); });
    CO_ASSIGN_OR_RETURN(const auto mergeable, core::SegmentSet::of(std::move(names)));
    const std::vector<core::SegmentName> inputs = mergeable.plan_merge(tuning_);
    if (inputs.empty()) break;
    CO_RETURN_IF_ERROR(co_await merge_into_one(inputs, suspects));
  }
  co_return absl::OkStatus();
}

Task<absl::Status> ArchiveWriter::merge_into_one(std::vector<core::SegmentName> inputs,
                                                 std::vector<core::SegmentName>& suspects) {
  std::vector<Task<absl::StatusOr<FrameBlock>>> reads;
  reads.reserve(inputs.size());
  for (const core::SegmentName& name : inputs) reads.push_back(catalog_->file(name).read_whole());
  std::vector<FrameBlock> blocks;
  std::vector<core::FrameView> frames;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    suspects = {inputs[i]};
    CO_ASSIGN_OR_RETURN(FrameBlock block, co_await reads[i]);
    CO_RETURN_IF_ERROR(core::about(inputs[i].path(), core::extend_frames(frames, block.frames)));
    blocks.push_back(std::move(block));
  }

  suspects = inputs;
  core::SegmentName merged = inputs.front();
  if (merged.end == frames.back().end_offset()) {
    CO_RETURN_IF_ERROR(co_await make_durable(merged));
  } else {
    CO_ASSIGN_OR_RETURN(merged, co_await publish(frames));
  }
  std::vector<std::string> paths;
  for (const core::SegmentName& name : inputs) {
    if (!merged.supersedes(name)) continue;
    paths.push_back(name.path());
    if (name.size >= tuning_.small_segment_bytes) paths.push_back(name.index_path());
  }
  CO_RETURN_IF_ERROR(co_await files_->remove(paths));
  co_return catalog_->replace(inputs, merged);
}

Task<absl::StatusOr<core::SegmentName>> ArchiveWriter::publish(
    std::span<const core::FrameView> frames) {
  CO_ASSIGN_OR_RETURN(core::Segment segment, core::encode_segment(frames));
  const core::SegmentName name = segment.name;
  CO_ASSIGN_OR_RETURN(std::string index,
                      core::SegmentIndex(name).build(frames, tuning_.seek_bytes));
  if (name.size >= tuning_.small_segment_bytes) {
    // First, so that no reader finds the segment without it. One who does builds its own.
    const File file{name.index_path(), one_piece(index)};
    const absl::Status indexed = co_await files_->create(file);
    indexed.IgnoreError();
  }

  const File file{name.path(), one_piece(std::move(segment.bytes))};
  const absl::Status created = co_await files_->create(file);
  if (absl::IsAlreadyExists(created)) {
    const SegmentFile existing(*files_, name, tuning_);
    CO_ASSIGN_OR_RETURN(FrameBlock block, co_await existing.read_whole());
    CO_RETURN_IF_ERROR(core::about(name.path(), core::extend_frames(block.frames, frames)));
    CO_RETURN_IF_ERROR(co_await make_durable(name));
  } else if (!created.ok()) {
    co_return created;
  }
  CO_RETURN_IF_ERROR(catalog_->replace({}, name));
  catalog_->file(name).adopt_index(std::move(index), keep_filters_);
  co_return name;
}

/// Its maker may still be syncing it, or may have died first.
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
