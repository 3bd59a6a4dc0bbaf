#include "core/format/row_sequence.h"

#include <algorithm>
#include <iterator>

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {

template <std::uint64_t Step>
RowSequence<Step> RowSequence<Step>::of(const std::vector<std::uint64_t>& values) {
  RowSequence sequence;
  for (const std::uint64_t value : values) sequence.append(value);
  return sequence;
}

template <std::uint64_t Step>
auto RowSequence<Step>::run_at(std::uint64_t offset) const ->
    typename std::vector<Run>::const_iterator {
  INVARIANT(offset < size());
  return std::prev(std::ranges::upper_bound(runs_, offset, {}, &Run::offset));
}

template <std::uint64_t Step>
std::uint64_t RowSequence<Step>::at(std::uint64_t offset) const {
  const Run& run = *run_at(offset);
  return run.first + Step * (offset - run.offset);
}

template <std::uint64_t Step>
std::vector<std::uint64_t> RowSequence<Step>::values() const {
  std::vector<std::uint64_t> values;
  for (const Run& run : runs_) {
    for (std::uint64_t i = 0; i < run.count; ++i) values.push_back(run.first + Step * i);
  }
  return values;
}

template <std::uint64_t Step>
void RowSequence<Step>::append(std::uint64_t first, std::uint64_t count) {
  if (count == 0) return;
  // The second test keeps a run from wrapping around.
  if (!runs_.empty() && first == runs_.back().first + Step * runs_.back().count &&
      first >= runs_.back().first) {
    runs_.back().count += count;
  } else {
    runs_.push_back({.offset = size(), .count = count, .first = first});
  }
}

template <std::uint64_t Step>
void RowSequence<Step>::append_slice(const RowSequence& other, std::uint64_t offset,
                                     std::uint64_t count) {
  INVARIANT(&other != this && offset <= other.size() && count <= other.size() - offset);
  if (count == 0) return;
  for (auto run = other.run_at(offset); count > 0; ++run) {
    const std::uint64_t skipped = offset - run->offset;
    const std::uint64_t taken = std::min(count, run->count - skipped);
    append(run->first + Step * skipped, taken);
    offset += taken;
    count -= taken;
  }
}

template <std::uint64_t Step>
absl::StatusOr<RowSequence<Step>> RowSequence<Step>::only(const Bitmap& offsets) const {
  if (!offsets.all_below(size())) return invalid("an offset lies past the %d rows", size());
  RowSequence result;
  for (const Interval& interval : offsets.intervals()) {
    result.append_slice(*this, interval.first, interval.size());
  }
  return result;
}

template <std::uint64_t Step>
absl::StatusOr<RowSequence<Step>> RowSequence<Step>::without(const Bitmap& offsets) const {
  return spliced(offsets, 0, 0);
}

template <std::uint64_t Step>
absl::StatusOr<RowSequence<Step>> RowSequence<Step>::with(const Bitmap& offsets,
                                                          std::uint64_t value) const
  requires(Step == 0)
{
  return spliced(offsets, value, 1);
}

template <std::uint64_t Step>
absl::StatusOr<RowSequence<Step>> RowSequence<Step>::spliced(const Bitmap& offsets,
                                                             std::uint64_t value,
                                                             std::uint64_t copies) const {
  if (!offsets.all_below(size())) return invalid("an offset lies past the %d rows", size());
  if (offsets.size() > kMaxListedRows) {
    return unsupported("%d listed rows, where the limit is %d", offsets.size(), kMaxListedRows);
  }
  RowSequence result;
  std::uint64_t next = 0;
  for (const Interval& interval : offsets.intervals()) {
    result.append_slice(*this, next, interval.first - next);
    result.append(value, copies * interval.size());
    next = interval.first + interval.size();
  }
  result.append_slice(*this, next, size() - next);
  return result;
}

template class RowSequence<0>;
template class RowSequence<1>;

}  // namespace tiltyard::core
