#include "core/verify/row_checks.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/format/row_ids.h"

namespace tiltyard::core {
namespace {

absl::Status check_stamps_reached(const pb::DataFragment& fragment, const char* name,
                                  const absl::StatusOr<RowVersions>& stamps,
                                  std::uint64_t version) {
  RETURN_IF_ERROR(stamps.status());
  for (const auto& run : stamps->runs()) {
    if (run.first > version) {
      return corrupt("row %d:%d has %s %d, which is yet to come", fragment.id(), run.offset, name,
                     run.first);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status check_stated_size(std::uint64_t stated, std::uint64_t actual) {
  if (stated == 0 || stated == actual) return absl::OkStatus();
  return corrupt("it has %d bytes, but the manifest says %d", actual, stated);
}

absl::Status check_footer(const pb::DataFile& file, std::uint64_t rows,
                          const DataFileFooter& footer) {
  if (rows != 0 && rows != footer.rows) {
    return corrupt("it has %d rows, but its fragment has physical_rows %d", footer.rows, rows);
  }
  if (version_of(file) != footer.version) {
    return corrupt("it is of format %s, but the manifest says %s", footer.version.text(),
                   version_of(file).text());
  }
  for (const std::int64_t column : file.column_indices()) {
    if (column < -1 || column >= footer.columns) {
      return corrupt("it has %d columns, but the manifest names column %d", footer.columns, column);
    }
  }
  return absl::OkStatus();
}

absl::Status RowIdChecker::add(const pb::DataFragment& fragment, const Bitmap& deleted) {
  ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
  for (const auto& run : ids.runs()) {
    if (run.first >= next_row_id_ || run.count > next_row_id_ - run.first) {
      return corrupt("fragment %d has row id %d, but next_row_id is %d", fragment.id(),
                     std::max(run.first, next_row_id_), next_row_id_);
    }
  }
  ASSIGN_OR_RETURN(const RowIds live, ids.without(deleted));
  for (const auto& run : live.runs()) {
    live_.push_back(
        {.first = run.first, .last = run.first + run.count - 1, .fragment = fragment.id()});
  }
  RETURN_IF_ERROR(check_stamps_reached(fragment, "created_at", created_at_of(fragment), version_));
  return check_stamps_reached(fragment, "last_updated_at", last_updated_at_of(fragment), version_);
}

void RowIdChecker::finish(Findings& findings) {
  std::ranges::sort(live_);
  const Span* furthest = nullptr;
  for (const Span& span : live_) {
    if (furthest != nullptr && span.first <= furthest->last) {
      findings.problem("row id %d is on a live row of fragment %d, and on another of fragment %d",
                       span.first, furthest->fragment, span.fragment);
    }
    if (furthest == nullptr || span.last > furthest->last) furthest = &span;
  }
}

}  // namespace tiltyard::core
