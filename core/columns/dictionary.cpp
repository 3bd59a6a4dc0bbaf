#include "core/columns/dictionary.h"

#include <cstdint>

#include <absl/container/flat_hash_map.h>

#include "core/base/bytes.h"

namespace tiltyard::core {

std::optional<Dictionary> Dictionary::of(const ColumnType& type, const Column& values,
                                         std::size_t first, std::size_t count, std::size_t most) {
  Dictionary dictionary{.indices = {.length = count}};
  absl::flat_hash_map<absl::string_view, std::uint32_t> places;
  for (std::size_t i = first; i < first + count; ++i) {
    const auto [place, is_new] =
        places.try_emplace(to_absl(values.bytes_of(type, i)), places.size());
    if (places.size() > most) return std::nullopt;
    if (is_new) dictionary.items.append(type, values, i, 1);
    append_integer(dictionary.indices.data, place->second);
  }
  dictionary.items.valid.clear();
  return dictionary;
}

}  // namespace tiltyard::core
