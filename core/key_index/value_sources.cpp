#include "core/key_index/value_sources.h"

#include <algorithm>

#include "core/columns/file_reader.h"

namespace tiltyard::core {

std::vector<ValueSource> value_sources(const pb::DataFragment& fragment, std::int32_t field) {
  // It is no bitmap, so an overlay that lacks one for the field is found to be damaged.
  static const std::string no_offsets;
  std::vector<ValueSource> sources;
  for (const pb::DataFile& file : fragment.files()) {
    const std::optional<std::uint32_t> column = column_of_field(file, field);
    if (column && sources.empty()) sources.push_back({&file, *column});
  }
  for (const pb::DataOverlayFile& overlay : fragment.overlays()) {
    const pb::DataFile& file = overlay.data_file();
    const std::optional<std::uint32_t> column = column_of_field(file, field);
    if (!column) continue;
    const std::string* offsets = &overlay.shared_offset_bitmap();
    if (overlay.has_field_coverage()) {
      const auto& bitmaps = overlay.field_coverage().offset_bitmaps();
      const auto place = std::ranges::find(file.fields(), field) - file.fields().begin();
      offsets = place < bitmaps.size() ? &bitmaps[static_cast<int>(place)] : &no_offsets;
    }
    sources.push_back({&file, *column, offsets});
  }
  return sources;
}

}  // namespace tiltyard::core
