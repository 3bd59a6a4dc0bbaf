// Where a fragment keeps the values of one field.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// It points into its fragment.
struct ValueSource {
  const pb::DataFile* file = nullptr;
  std::uint32_t column = 0;
  /// For an overlay, the offsets that it has values for, as portable Roaring bytes. Else null.
  const std::string* offsets = nullptr;
};

/// The data file, and then the overlays. Each overrides those before it, and a row that none covers
/// is null.
std::vector<ValueSource> value_sources(const pb::DataFragment& fragment, std::int32_t field);

}  // namespace tiltyard::core
