// How a field's metadata declares it to be part of the table's primary key.
#pragma once

#include <absl/strings/numbers.h>

#include "tiltyard/schema.pb.h"

namespace tiltyard::core {

inline constexpr const char* kPrimaryKeyMark = "lance-schema:unenforced-primary-key";
inline constexpr const char* kPrimaryKeyPosition = "lance-schema:unenforced-primary-key:position";

/// Readers go by the metadata, and not by the members of the field that mirror it.
inline bool is_declared_primary_key(const pb::Field& field) {
  const auto& metadata = field.metadata();
  const auto flag = metadata.find(kPrimaryKeyMark);
  bool set = false;
  return (flag != metadata.end() && absl::SimpleAtob(flag->second, &set) && set) ||
         metadata.contains(kPrimaryKeyPosition);
}

}  // namespace tiltyard::core
