#include "core/log/lost_uuids.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/log/wire.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kTraceSize = 3 * sizeof(std::uint32_t);

}  // namespace

NewFile encode_lost_uuids(std::span<const UuidTrace> traces) {
  std::string bytes;
  for (const UuidTrace& trace : traces) {
    for (const std::uint32_t field : {trace.tag, trace.bucket, trace.buckets})
      append_integer(bytes, field);
  }
  append_integer(bytes, crc32c(bytes));
  return {absl::StrFormat("%s/%016x%s", kLogFolder, hash64(bytes), kLostUuidsSuffix),
          std::move(bytes)};
}

absl::Status check_lost_uuids(std::string_view bytes) {
  if (bytes.size() % kTraceSize == sizeof(std::uint32_t)) {
    const std::size_t checked = bytes.size() - sizeof(std::uint32_t);
    if (crc32c(bytes.substr(0, checked)) == load<std::uint32_t>(bytes, checked))
      return absl::OkStatus();
  }
  return corrupt("it fails its checksum");
}

std::vector<UuidTrace> decode_lost_uuids(std::string_view bytes) {
  std::vector<UuidTrace> traces;
  for (; bytes.size() >= kTraceSize; bytes.remove_prefix(kTraceSize)) {
    traces.push_back({.tag = load<std::uint32_t>(bytes, 0),
                      .bucket = load<std::uint32_t>(bytes, 4),
                      .buckets = load<std::uint32_t>(bytes, 8)});
  }
  return traces;
}

void LostUuids::add(std::span<const UuidTrace> traces) {
  for (const UuidTrace& trace : traces) by_tag_.emplace(trace.tag, trace);
}

bool LostUuids::may_hold(std::string_view uuid) const {
  if (by_tag_.empty()) return false;
  const UuidKey key(uuid);
  const auto [first, end] = by_tag_.equal_range(key.tag);
  return std::any_of(first, end, [&key](const auto& held) {
    return key.bucket_among(held.second.buckets) == held.second.bucket;
  });
}

}  // namespace tiltyard::core
