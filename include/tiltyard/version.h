// How versions, fragments and rows are named.
#pragma once

#include <compare>
#include <cstdint>

namespace tiltyard {

/// A version of one particular table. Number 0 is the table before it was created.
struct Version {
  Version() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a bare number is all that Lance's writers have.
  Version(std::uint64_t number, std::uint64_t fingerprint = 0)
      : number(number), fingerprint(fingerprint) {}

  std::uint64_t number = 0;
  /// Tells this table from an earlier or later one at the same path. 0 when not known.
  std::uint64_t fingerprint = 0;

  friend bool operator==(const Version&, const Version&) = default;
};

/// Where a row lies in some version: Lance's `_rowaddr`.
struct RowAddress {
  static RowAddress from_bits(std::uint64_t bits) {
    return {static_cast<std::uint32_t>(bits >> 32), static_cast<std::uint32_t>(bits)};
  }
  std::uint64_t bits() const { return (std::uint64_t{fragment} << 32) | offset; }

  std::uint32_t fragment = 0;
  std::uint32_t offset = 0;

  friend auto operator<=>(const RowAddress&, const RowAddress&) = default;
};

/// Fragment ids from `first` to `first + count - 1`.
struct FragmentRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  friend bool operator==(const FragmentRange&, const FragmentRange&) = default;
};

}  // namespace tiltyard
