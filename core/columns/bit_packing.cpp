#include "core/columns/bit_packing.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

/// The group is split into lanes, whose words alternate. The words of one lane, joined, hold one
/// field for each bit of a word, and each field is a value from another part of the group.
template <class Word>
void unpack_words(std::string_view packed, std::size_t bits, std::size_t count, std::string& out) {
  constexpr std::size_t kWordBits = 8 * sizeof(Word);
  constexpr std::size_t kLanes = kPackedGroupValues / kWordBits;
  constexpr std::array<std::size_t, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
  std::array<Word, kPackedGroupValues> words{};
  std::array<Word, kPackedGroupValues> values{};
  packed.copy(reinterpret_cast<char*>(words.data()), packed_group_bytes(bits));
  const std::uint64_t mask = bits == 0 ? 0 : ~std::uint64_t{0} >> (64 - bits);
  for (std::size_t field = 0; field < kWordBits; ++field) {
    const std::size_t word = field * bits / kWordBits * kLanes;
    const std::size_t shift = field * bits % kWordBits;
    const std::size_t first = (128 * (field % 8)) + (16 * kOrder[field / 8]);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      std::uint64_t value = std::uint64_t{words[word + lane]} >> shift;
      if (shift + bits > kWordBits)
        value |= std::uint64_t{words[word + kLanes + lane]} << (kWordBits - shift);
      values[first + lane] = static_cast<Word>(value & mask);
    }
  }
  out.append(reinterpret_cast<const char*>(values.data()), count * sizeof(Word));
}

}  // namespace

void unpack_group(std::string_view packed, std::size_t bits, std::size_t width, std::size_t count,
                  std::string& out) {
  INVARIANT(bits <= 8 * width && packed_group_bytes(bits) <= packed.size());
  INVARIANT(count <= kPackedGroupValues);
  if (width == 1) {
    unpack_words<std::uint8_t>(packed, bits, count, out);
  } else if (width == 2) {
    unpack_words<std::uint16_t>(packed, bits, count, out);
  } else if (width == 4) {
    unpack_words<std::uint32_t>(packed, bits, count, out);
  } else {
    INVARIANT(width == 8);
    unpack_words<std::uint64_t>(packed, bits, count, out);
  }
}

}  // namespace tiltyard::core
