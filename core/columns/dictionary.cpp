#include "core/columns/dictionary.h"

#include <cstdint>
#include <cstring>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "core/base/bytes.h"

namespace tiltyard::core {
namespace {

/// Values that are worth a dictionary almost surely repeat within a sample of this many, by the
/// birthday bound. Finding that out from all of them would be most of the cost of a page.
constexpr std::size_t kSampleSize = 4096;

bool sample_has_repeats(const ColumnType& type, const Column& values, std::size_t first,
                        std::size_t count) {
  const std::size_t stride = count / kSampleSize;
  absl::flat_hash_set<absl::string_view> seen(kSampleSize);
  for (std::size_t part = 0; part < kSampleSize; ++part) {
    // Even steps could miss the repeats of values that come in cycles.
    const std::size_t i = first + (part * stride) + (hash64(std::to_string(part)) % stride);
    if (values.is_valid(i) && !seen.insert(to_absl(values.bytes_of(type, i))).second) return true;
  }
  return false;
}

}  // namespace

std::optional<Dictionary> Dictionary::of(const ColumnType& type, const Column& values,
                                         std::size_t first, std::size_t count, std::size_t most) {
  if (count >= 4 * kSampleSize && !sample_has_repeats(type, values, first, count))
    return std::nullopt;
  Dictionary dictionary{.indices = {.length = count, .data = std::string(4 * count, '\0')}};
  absl::flat_hash_map<absl::string_view, std::uint32_t> places;
  for (std::size_t i = first; i < first + count; ++i) {
    const auto [place, is_new] =
        places.try_emplace(to_absl(values.bytes_of(type, i)), places.size());
    if (places.size() > most) return std::nullopt;
    if (is_new) dictionary.items.append(type, values, i, 1);
    std::memcpy(&dictionary.indices.data[4 * (i - first)], &place->second, 4);
  }
  dictionary.items.valid.clear();
  return dictionary;
}

}  // namespace tiltyard::core
