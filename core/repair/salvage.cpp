#include "core/repair/salvage.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/log/wire.h"

namespace tiltyard::core {
namespace {

/// Undoes what the CRC-32C register does with a byte of zeros.
std::uint32_t unshift_byte(std::uint32_t state) {
  constexpr std::uint32_t kPolynomial = 0x82F6'3B78;
  for (int bit = 0; bit < 8; ++bit)
    state = (state >> 31) != 0 ? ((state ^ kPolynomial) << 1) | 1 : state << 1;
  return state;
}

/// Takes a field of a `pb::LogRecord` that has a length, if `bytes` start with one of that number.
std::optional<std::string_view> take_record_field(std::string_view& bytes, int number) {
  if (!bytes.starts_with(static_cast<char>((number << 3) | 2))) return std::nullopt;
  std::string_view rest = bytes.substr(1);
  const auto field = take_record(rest);
  if (!field.ok()) return std::nullopt;
  bytes = rest;
  return *field;
}

/// A record starts with its uuid, any properties, its version and its digest.
std::optional<std::string_view> uuid_of_record_at(std::string_view bytes) {
  const auto uuid = take_record_field(bytes, pb::LogRecord::kUuidFieldNumber);
  if (!uuid) return std::nullopt;
  while (take_record_field(bytes, pb::LogRecord::kPropertiesFieldNumber)) {
  }
  if (!bytes.starts_with(static_cast<char>(pb::LogRecord::kVersionFieldNumber << 3)))
    return std::nullopt;
  for (bool more = true; more && !bytes.empty();) {
    bytes.remove_prefix(1);
    more = !bytes.empty() && (bytes.front() & 0x80) != 0;
  }
  bytes.remove_prefix(std::min<std::size_t>(bytes.size(), 1));
  return take_record_field(bytes, pb::LogRecord::kDigestFieldNumber) ? uuid : std::nullopt;
}

}  // namespace

std::vector<std::string> mends_of(std::string_view bytes) {
  if (bytes.size() <= sizeof(std::uint32_t)) return {};
  const std::size_t checked = bytes.size() - sizeof(std::uint32_t);
  std::uint32_t error = crc32c(bytes.substr(0, checked)) ^ load<std::uint32_t>(bytes, checked);
  if (error == 0) return {};

  std::vector<std::string> mends;
  const auto mend = [&](std::size_t at, std::uint32_t bits) {
    mends.emplace_back(bytes)[at] = static_cast<char>(static_cast<std::uint8_t>(bytes[at]) ^ bits);
  };
  for (std::size_t i = 0; i < sizeof error; ++i) {
    if ((error & ~(0xFFU << (8 * i))) == 0) mend(checked + i, error >> (8 * i));
  }
  // A CRC is linear, so the error is what the register made of the wrong bits alone. Run it
  // backwards: where it fits in one byte, that byte can be the cause.
  for (std::size_t at = checked; at-- > 0;) {
    error = unshift_byte(error);
    if (error <= 0xFF) mend(at, error);
  }
  return mends;
}

void Remains::add(std::string_view damaged) {
  for (const std::string& mend : mends_of(damaged)) {
    if (auto frame = Frame::parse(mend); frame.ok())
      mended.push_back(std::make_shared<const Frame>(*std::move(frame)));
  }
  for (; !damaged.empty(); damaged.remove_prefix(1)) {
    if (const auto uuid = uuid_of_record_at(damaged)) uuids.emplace_back(*uuid);
  }
}

absl::StatusOr<Salvage> salvage_frames(const SegmentName& name, std::string_view bytes) {
  Salvage salvage;
  bytes = bytes.substr(0, name.size);
  bytes.remove_prefix(std::min(bytes.size(), kSegmentHeader.size()));
  // A bad frame's length cannot be trusted, so every position after it is tried. The budget bounds
  // the bytes that are checksummed in vain, which keeps the search linear.
  std::size_t budget = (64 * bytes.size()) + kMiB;
  std::uint64_t next = name.first;
  std::size_t skipped = 0;
  while (const auto prefix = FramePrefix::peek(bytes.substr(skipped))) {
    const bool fits = prefix->n > 0 && next <= prefix->first_offset &&
                      prefix->first_offset < name.end && prefix->end_offset() <= name.end &&
                      prefix->frame_size() <= std::min(budget, bytes.size() - skipped);
    if (!fits) {
      ++skipped;
      continue;
    }
    auto frame = Frame::parse(bytes.substr(skipped));
    if (absl::IsUnimplemented(frame.status())) return frame.status();
    if (!frame.ok()) {
      budget -= prefix->frame_size();
      ++skipped;
      continue;
    }
    salvage.remains.add(bytes.substr(0, skipped));
    bytes.remove_prefix(std::exchange(skipped, 0) + frame->bytes.size());
    next = frame->end_offset();
    salvage.misnamed = next == name.end && frame->checksum() != name.checksum;
    salvage.frames.push_back(std::make_shared<const Frame>(*std::move(frame)));
  }
  salvage.remains.add(bytes);
  return salvage;
}

}  // namespace tiltyard::core
