#include "core/log/feed_cursor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/change/operation_name.h"
#include "core/format/bitmap.h"

namespace tiltyard {

absl::StatusOr<std::vector<std::uint32_t>> RemovedRows::offsets() const {
  ASSIGN_OR_RETURN(const core::Bitmap parsed, core::Bitmap::parse(bitmap));
  return parsed.values();
}

namespace core {
namespace {

absl::Status another_log(std::uint64_t offset) {
  return table_replaced(absl::StrFormat(
      "the table was replaced or restored from a backup: its log before offset %d is not the one "
      "that this feed has read",
      offset));
}

AppliedRowWrite applied_row_write(const pb::RowWriteReport& report) {
  return {.kind = static_cast<RowWriteKind>(report.kind()),
          .inserted = report.inserted(),
          .updated = report.updated(),
          .deleted = report.deleted(),
          .first_row = {report.fragment_id(), report.first_offset()},
          .rows_written = report.rows_written()};
}

}  // namespace

absl::Status FeedCursor::check_within(const pb::LogMarker& tip) const {
  if (tip.next_offset() <= seen_.next_offset() && tip.group() != seen_.group())
    return another_log(offset_);
  if (offset_ <= tip.next_offset()) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "offset %d is past the end of the log, which is at %d. The table may have been made again, "
      "or restored from a backup",
      offset_, tip.next_offset()));
}

absl::Status FeedCursor::check_continues(const Frame& frame) const {
  if (seen_.version() == 0 || frame.first_offset > seen_.next_offset()) return absl::OkStatus();
  const pb::FrameHeader& header = frame.header();
  const bool is_next = frame.first_offset == seen_.next_offset();
  const std::string& group = is_next ? header.previous().group() : header.group();
  return group == seen_.group() ? absl::OkStatus() : another_log(offset_);
}

void FeedCursor::pass_entry(const Frame& frame) {
  if (++offset_ > seen_.next_offset()) seen_ = frame.marker();
}

std::optional<FeedEvent> FeedCursor::take_up_to(const pb::LogMarker& tip, std::uint64_t version) {
  if (offset_ < tip.next_offset()) {
    return LogGap{std::exchange(offset_, tip.next_offset()), tip.next_offset()};
  }
  if (offset_ == tip.next_offset()) seen_ = tip;
  const std::uint64_t known = std::max(reported_version_, tip.version());
  if (offset_ > tip.next_offset() || version <= known) return std::nullopt;
  reported_version_ = version;
  return ForeignVersions{known + 1, version};
}

std::optional<FeedEvent> FeedCursor::take_up_to(const Frame& frame) {
  pb::LogMarker before = frame.header().previous();
  before.set_next_offset(frame.first_offset);
  return take_up_to(before, frame.version() - 1);
}

absl::StatusOr<LogEntry> log_entry(std::uint64_t offset, std::uint64_t epoch,
                                   const pb::LogRecord& record, const pb::AppliedChanges& changes) {
  LogEntry entry{.offset = offset,
                 .epoch = epoch,
                 .version = record.version(),
                 .uuid = record.uuid(),
                 .properties = Properties(record.properties().begin(), record.properties().end())};
  if (record.committed_at() != 0)
    entry.committed_at.emplace(std::chrono::milliseconds(record.committed_at()));
  for (const pb::AppliedChange& change : changes.steps()) {
    if (!entry.steps.empty()) entry.operation += '+';
    entry.operation += operation_name(change.transaction().operation_case());
    AppliedStep& step = entry.steps.emplace_back();
    step.transaction = change.transaction();
    if (change.has_row_write()) step.row_write = applied_row_write(change.row_write());
    for (const pb::FragmentRows& rows : change.rows()) {
      const auto offsets = Bitmap::parse(rows.offsets());
      RETURN_IF_ERROR(about(absl::StrFormat("the record at offset %d", offset), offsets.status()));
      step.removed_rows.push_back({rows.fragment_id(), offsets->size(), rows.offsets()});
    }
  }
  return entry;
}

}  // namespace core
}  // namespace tiltyard
