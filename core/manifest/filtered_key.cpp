#include "core/manifest/filtered_key.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/index/segment.h"

namespace tiltyard::core {
namespace {

/// Lance leaves a key of another type out of its own filter, so ours could only assure it wrongly
/// that the keys differ.
bool lance_hashes(const pb::Field& field) {
  constexpr std::array<std::string_view, 8> kTypes = {
      "int32", "int64", "uint32", "uint64", "string", "large_string", "binary", "large_binary"};
  return std::ranges::find(kTypes, field.logical_type()) != kTypes.end();
}

bool finds_values_of(const pb::IndexMetadata& segment, std::int32_t field) {
  const IndexKind kind = kind_of(segment);
  return (kind == IndexKind::kBTree || kind == IndexKind::kBitmap) && !segment.fields().empty() &&
         segment.fields(0) == field;
}

}  // namespace

FieldIds filtered_key(const Fields& schema, std::span<const pb::IndexMetadata> indices) {
  FieldIds key;
  for (const pb::Field& field : schema) {
    if (!field.unenforced_primary_key() && field.unenforced_primary_key_position() == 0) continue;
    if (!lance_hashes(field)) return {};
    key.push_back(field.id());
  }
  const auto indexed = [&indices](std::int32_t field) {
    return std::ranges::any_of(
        indices, [field](const auto& segment) { return finds_values_of(segment, field); });
  };
  return std::ranges::all_of(key, indexed) ? FieldIds() : key;
}

}  // namespace tiltyard::core
