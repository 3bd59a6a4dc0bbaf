// Just enough of FlatBuffers to read Arrow's metadata, with every access checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"

namespace tiltyard::core {

/// One table within a buffer, which must outlive it. A slot is a field's place in its definition.
class FlatTable {
 public:
  static absl::StatusOr<FlatTable> root(std::string_view buffer);

  bool has(std::size_t slot) const { return offset_of(slot) != 0; }

  template <class Integer>
  absl::StatusOr<Integer> scalar(std::size_t slot, Integer if_absent = 0) const {
    if (!has(slot)) return if_absent;
    const auto bytes = field(slot, sizeof(Integer));
    if (!bytes.ok()) return bytes.status();
    return load<Integer>(*bytes, 0);
  }

  // These two are empty when the field is absent.

  absl::StatusOr<std::string_view> text(std::size_t slot) const;
  /// Refuses more than `most`.
  absl::StatusOr<std::vector<FlatTable>> tables(std::size_t slot, std::size_t most) const;

  // These two fail when it is.

  absl::StatusOr<FlatTable> table(std::size_t slot) const;
  /// The bytes of a vector of structs, each `width` bytes long.
  absl::StatusOr<std::string_view> structs(std::size_t slot, std::size_t width) const;

 private:
  FlatTable(std::string_view buffer, std::size_t position, std::string_view offsets)
      : buffer_(buffer), position_(position), offsets_(offsets) {}

  /// The table to which the reference at position `reference` leads.
  static absl::StatusOr<FlatTable> at_reference(std::string_view buffer, std::size_t reference);

  std::size_t offset_of(std::size_t slot) const;
  absl::StatusOr<std::string_view> field(std::size_t slot, std::size_t width) const;

  std::string_view buffer_;
  std::size_t position_;
  std::string_view offsets_;  // 16 bits a slot: the field's distance from `position_`.
};

}  // namespace tiltyard::core
