#include "core/columns/bit_packing.h"

#include <array>
#include <bit>
#include <cstdint>

#include "core/base/bytes.h"
#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

/// A group is split into lanes, whose words alternate. The words of one lane, joined, hold one
/// field for each bit of a word, and each field is a value from another part of the group.
template <class Word>
struct PackedGroup {
  static constexpr std::size_t kWordBits = 8 * sizeof(Word);
  static constexpr std::size_t kLanes = kPackedGroupValues / kWordBits;

  /// Calls `visit(value, word, shift)` with where each field of the first lane begins. If it does
  /// not end in that word, it goes on in the one `kLanes` further. The other lanes' values and
  /// words follow those.
  template <class Visit>
  static void for_each_field(std::size_t bits, const Visit& visit) {
    constexpr std::array<std::size_t, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
    for (std::size_t field = 0; field < kWordBits; ++field) {
      visit((128 * (field % 8)) + (16 * kOrder[field / 8]), field * bits / kWordBits * kLanes,
            field * bits % kWordBits);
    }
  }

  void pack(std::string_view plain, std::size_t bits, std::string& out) {
    plain.copy(reinterpret_cast<char*>(values.data()), plain.size());
    for_each_field(bits, [&](std::size_t at, std::size_t word, std::size_t shift) {
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        words[word + lane] |= static_cast<Word>(values[at + lane] << shift);
      if (shift + bits <= kWordBits) return;
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        words[word + kLanes + lane] |= static_cast<Word>(values[at + lane] >> (kWordBits - shift));
    });
    out.append(reinterpret_cast<const char*>(words.data()), packed_group_bytes(bits));
  }

  void unpack(std::string_view packed, std::size_t bits, std::size_t count, std::string& out) {
    packed.copy(reinterpret_cast<char*>(words.data()), packed_group_bytes(bits));
    const auto mask = static_cast<Word>(bits == 0 ? 0 : ~std::uint64_t{0} >> (64 - bits));
    for_each_field(bits, [&](std::size_t at, std::size_t word, std::size_t shift) {
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        values[at + lane] = static_cast<Word>(words[word + lane] >> shift) & mask;
      if (shift + bits <= kWordBits) return;
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        values[at + lane] |=
            static_cast<Word>(words[word + kLanes + lane] << (kWordBits - shift)) & mask;
    });
    out.append(reinterpret_cast<const char*>(values.data()), count * sizeof(Word));
  }

  std::array<Word, kPackedGroupValues> words{};
  std::array<Word, kPackedGroupValues> values{};
};

/// Calls `use` with a zero of the unsigned type that is `width` bytes wide.
template <class Use>
auto with_word_of(std::size_t width, const Use& use) {
  if (width == 1) return use(std::uint8_t{});
  if (width == 2) return use(std::uint16_t{});
  if (width == 4) return use(std::uint32_t{});
  INVARIANT(width == 8);
  return use(std::uint64_t{});
}

}  // namespace

std::size_t bits_needed(std::string_view values, std::size_t width) {
  return with_word_of(width, [values]<class Word>(Word any) -> std::size_t {
    for (std::size_t at = 0; at < values.size(); at += sizeof any) any |= load<Word>(values, at);
    return std::bit_width(any);
  });
}

void pack_group(std::string_view values, std::size_t bits, std::size_t width, std::string& out) {
  INVARIANT(bits <= 8 * width && values.size() <= kPackedGroupValues * width);
  with_word_of(width, [&]<class Word>(Word) { PackedGroup<Word>().pack(values, bits, out); });
}

void unpack_group(std::string_view packed, std::size_t bits, std::size_t width, std::size_t count,
                  std::string& out) {
  INVARIANT(bits <= 8 * width && packed_group_bytes(bits) <= packed.size());
  INVARIANT(count <= kPackedGroupValues);
  with_word_of(width,
               [&]<class Word>(Word) { PackedGroup<Word>().unpack(packed, bits, count, out); });
}

}  // namespace tiltyard::core
