#include "core/log/recent_log.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {

Receipt Receipt::of(const pb::LogRecord& record, std::uint64_t offset, std::uint64_t epoch) {
  return {.outcome = {.status = Outcome::Status::kCommitted,
                      .version = record.version(),
                      .offset = offset,
                      .epoch = epoch,
                      .reserved = {record.first_reserved_id(), record.reserved_ids()},
                      .inserted = record.inserted(),
                      .updated = record.updated(),
                      .deleted = record.deleted()},
          .digest = record.digest()};
}

void RecentLog::add(FramePtr frame) {
  INVARIANT(frames_.empty() || frames_.back()->end_offset() <= frame->first_offset);
  for (std::size_t i = 0; i < frame->records.size(); ++i) {
    by_uuid_.emplace(frame->records[i].uuid(), Place{frame.get(), i});
  }
  frames_.push_back(std::move(frame));
}

void RecentLog::drop_oldest() {
  INVARIANT(!frames_.empty());
  for (const auto& record : frames_.front()->records) by_uuid_.erase(record.uuid());
  frames_.pop_front();
}

std::optional<Receipt> RecentLog::find(const std::string& uuid) const {
  const auto found = by_uuid_.find(uuid);
  if (found == by_uuid_.end()) return std::nullopt;
  const auto [frame, index] = found->second;
  return Receipt::of(frame->records[index], frame->first_offset + index, frame->epoch);
}

FramePtr RecentLog::frame_of_version(std::uint64_t version) const {
  const auto at = std::ranges::lower_bound(frames_, version, {}, &Frame::version);
  return at != frames_.end() && (*at)->version() == version ? *at : nullptr;
}

}  // namespace tiltyard::core
