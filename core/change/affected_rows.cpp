#include "core/change/affected_rows.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace tiltyard::core {
namespace {

using AddressSpan = std::span<const RowAddress>;

/// So few addresses cost less to read than a bitmap costs to write and read.
constexpr std::size_t kMaxUnpackedAddresses = 64;

bool grouped_by_fragment(AddressSpan addresses) {
  return std::ranges::is_sorted(addresses, {}, &RowAddress::fragment);
}

/// Takes the addresses in one fragment from the front of `rest`.
AddressSpan take_addresses(AddressSpan& rest, std::uint32_t id) {
  const auto end = std::ranges::find_if(rest, [id](RowAddress row) { return row.fragment != id; });
  const AddressSpan taken(rest.begin(), end);
  rest = rest.subspan(taken.size());
  return taken;
}

std::size_t fragments_among(AddressSpan grouped) {
  std::size_t count = 0;
  for (; !grouped.empty(); ++count) take_addresses(grouped, grouped.front().fragment);
  return count;
}

/// The offsets of `addresses`, with those of the fragment's bitmap if it has one.
absl::StatusOr<Bitmap> affected_in(std::uint32_t id, AddressSpan addresses,
                                   const BitmapsByFragment& bitmaps) {
  Offsets listed(addresses.size());
  std::ranges::transform(addresses, listed.begin(), &RowAddress::offset);
  const auto bytes = bitmaps.find(id);
  if (bytes == bitmaps.end()) return Bitmap::of(listed);
  absl::StatusOr<Bitmap> offsets = Bitmap::parse(bytes->second);
  if (!offsets.ok()) {
    return invalid("affected_bitmaps: fragment %d: %s", id, offsets.status().message());
  }
  if (!listed.empty()) *offsets |= Bitmap::of(listed);
  return offsets;
}

}  // namespace

absl::Status for_each_affected(const Intent& intent,
                               absl::FunctionRef<absl::Status(std::uint32_t, Bitmap)> visit) {
  AddressSpan addresses = intent.affected_rows;
  std::vector<RowAddress> regrouped;
  if (!grouped_by_fragment(addresses)) {
    regrouped = intent.affected_rows;
    std::ranges::sort(regrouped, {}, &RowAddress::fragment);
    addresses = regrouped;
  }
  const BitmapsByFragment& bitmaps = intent.affected_bitmaps;
  if (std::max(fragments_among(addresses), bitmaps.size()) > kMaxAffectedFragments) {
    return unsupported("affected rows in more than %d fragments", kMaxAffectedFragments);
  }
  for (auto bitmap = bitmaps.begin(); bitmap != bitmaps.end() || !addresses.empty();) {
    const bool has_bitmap = bitmap != bitmaps.end() &&
                            (addresses.empty() || bitmap->first <= addresses.front().fragment);
    const std::uint32_t id = has_bitmap ? (bitmap++)->first : addresses.front().fragment;
    ASSIGN_OR_RETURN(Bitmap offsets, affected_in(id, take_addresses(addresses, id), bitmaps));
    if (!offsets.empty()) RETURN_IF_ERROR(visit(id, std::move(offsets)));
  }
  return absl::OkStatus();
}

void pack_affected_rows(Intent& intent) {
  std::vector<RowAddress>& addresses = intent.affected_rows;
  if (addresses.size() <= kMaxUnpackedAddresses) return;
  if (!grouped_by_fragment(addresses)) std::ranges::sort(addresses, {}, &RowAddress::fragment);
  std::vector<RowAddress> unpacked;
  for (AddressSpan rest = addresses; !rest.empty();) {
    const std::uint32_t id = rest.front().fragment;
    const AddressSpan own = take_addresses(rest, id);
    if (own.size() <= kMaxUnpackedAddresses) {
      unpacked.insert(unpacked.end(), own.begin(), own.end());
      continue;
    }
    // A malformed bitmap stays as it is, to be refused.
    if (const auto offsets = affected_in(id, own, intent.affected_bitmaps); offsets.ok()) {
      intent.affected_bitmaps[id] = offsets->serialize();
    }
  }
  addresses = std::move(unpacked);
}

}  // namespace tiltyard::core
