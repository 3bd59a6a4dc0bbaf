#include "core/change/affected_rows.h"

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace tiltyard::core {
namespace {

/// So few addresses cost less to read than a bitmap costs to write and read.
constexpr std::size_t kMaxUnpackedAddresses = 64;

void add_addresses(const std::vector<RowAddress>& addresses, Rows& rows) {
  std::map<std::uint32_t, Offsets> by_fragment;
  auto current = by_fragment.end();
  for (const auto& [fragment, offset] : addresses) {
    if (current == by_fragment.end() || current->first != fragment) {
      current = by_fragment.try_emplace(fragment).first;
    }
    current->second.push_back(offset);
  }
  for (const auto& [id, offsets] : by_fragment) rows[id] |= Bitmap::of(offsets);
}

}  // namespace

absl::StatusOr<Rows> affected_rows_of(const Intent& intent) {
  Rows rows;
  for (const auto& [id, bytes] : intent.affected_bitmaps) {
    absl::StatusOr<Bitmap> offsets = Bitmap::parse(bytes);
    if (!offsets.ok()) {
      return invalid("affected_bitmaps: fragment %d: %s", id, offsets.status().message());
    }
    if (!offsets->empty()) rows.emplace(id, *std::move(offsets));
  }
  add_addresses(intent.affected_rows, rows);
  return rows;
}

void pack_affected_rows(Intent& intent) {
  if (intent.affected_rows.size() <= kMaxUnpackedAddresses) return;
  const absl::StatusOr<Rows> rows = affected_rows_of(intent);
  if (!rows.ok()) return;  // Validation will find the same fault, before it reads any address.
  for (const auto& [id, offsets] : *rows) intent.affected_bitmaps[id] = offsets.serialize();
  intent.affected_rows = std::vector<RowAddress>();
}

}  // namespace tiltyard::core
