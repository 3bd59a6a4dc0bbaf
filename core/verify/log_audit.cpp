#include "core/verify/log_audit.h"

#include <algorithm>
#include <string>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/log/applied_change.h"

namespace tiltyard::core {

void LogAudit::add(const Frame& frame) {
  const pb::LogMarker& previous = frame.header().previous();
  if (previous.next_offset() != frame.first_offset || previous.version() >= frame.version() ||
      previous.epoch() > frame.epoch) {
    findings_->problem("the log's frame at offset %d does not follow the one that it names",
                       frame.first_offset);
  }
  check_claimed_end(previous);
  end_ = frame.marker();
  for (std::uint64_t offset = frame.first_offset; const pb::LogRecord& record : frame.records) {
    const std::string hash = hash128(record.uuid());
    uses_.push_back({load<std::uint64_t>(hash, 0), load<std::uint64_t>(hash, 8), offset++});
  }
}

void LogAudit::check_changes(std::uint64_t offset, const pb::AppliedChanges& changes) {
  if (changes.steps().empty()) findings_->problem("the log's record %d has no change", offset);
  for (const pb::AppliedChange& step : changes.steps()) {
    const absl::Status status = from_applied(step).status();
    if (!status.ok()) findings_->problem("the log's record %d: %s", offset, status.message());
  }
}

void LogAudit::finish(const pb::LogMarker& tip) {
  check_claimed_end(tip);
  std::ranges::sort(uses_);
  for (std::size_t i = 1; i < uses_.size(); ++i) {
    if (uses_[i - 1].high == uses_[i].high && uses_[i - 1].low == uses_[i].low) {
      findings_->problem("one uuid was committed at both offset %d and offset %d",
                         uses_[i - 1].offset, uses_[i].offset);
    }
  }
}

void LogAudit::check_claimed_end(const pb::LogMarker& claimed) {
  if (claimed.next_offset() > end_.next_offset() && claimed.version() > end_.version() &&
      claimed.epoch() >= end_.epoch()) {
    findings_->note(
        "the log has a gap: offsets %d to %d are lost, to cleanup, damage or keep_log_for",
        end_.next_offset(), claimed.next_offset() - 1);
  } else if (!same(claimed, end_)) {
    findings_->problem("the log's chain breaks at offset %d, after version %d", end_.next_offset(),
                       end_.version());
  }
}

}  // namespace tiltyard::core
