#include "core/format/roaring_containers.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

using ContainerForm = RoaringContainer::Form;

constexpr std::uint32_t kCookieWithoutRuns = 12346;
constexpr std::uint32_t kCookieWithRuns = 12347;
constexpr std::size_t kMaxArrayValues = 4096;
constexpr std::size_t kBitsetBytes = RoaringContainer::kSpan / 8;
constexpr std::size_t kFewestContainersWithOffsets = 4;

absl::StatusOr<std::string_view> take_roaring_bytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) return corrupt("it is cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

struct RoaringHeader {
  std::size_t containers = 0;
  std::string_view run_flags;       // One bit a container; empty when none has runs.
  std::string_view keys_and_sizes;  // Two 16-bit numbers a container.
  std::string_view offsets;         // One 32-bit number a container; may be empty.

  bool has_runs(std::size_t i) const {
    return !run_flags.empty() && ((load<std::uint8_t>(run_flags, i / 8) >> (i % 8)) & 1) != 0;
  }
};

absl::StatusOr<RoaringHeader> take_roaring_header(std::string_view& rest) {
  RoaringHeader header;
  ASSIGN_OR_RETURN(const auto cookie, take_roaring_bytes(rest, 4));
  if (load<std::uint16_t>(cookie, 0) == kCookieWithRuns) {
    header.containers = load<std::uint16_t>(cookie, 2) + 1;
    ASSIGN_OR_RETURN(header.run_flags, take_roaring_bytes(rest, (header.containers + 7) / 8));
  } else if (load<std::uint32_t>(cookie, 0) == kCookieWithoutRuns) {
    ASSIGN_OR_RETURN(const auto count, take_roaring_bytes(rest, 4));
    header.containers = load<std::uint32_t>(count, 0);
    if (header.containers > RoaringContainer::kSpan) return corrupt("it has too many containers");
  } else {
    return corrupt("it does not start with Roaring's cookie");
  }
  ASSIGN_OR_RETURN(header.keys_and_sizes, take_roaring_bytes(rest, 4 * header.containers));
  if (header.run_flags.empty() || header.containers >= kFewestContainersWithOffsets) {
    ASSIGN_OR_RETURN(header.offsets, take_roaring_bytes(rest, 4 * header.containers));
  }
  return header;
}

ContainerForm form_without_runs(std::size_t size) {
  return size <= kMaxArrayValues ? ContainerForm::kArray : ContainerForm::kBitset;
}

absl::StatusOr<std::string_view> take_contents(std::string_view& rest, ContainerForm form,
                                               std::size_t size) {
  if (form == ContainerForm::kArray) return take_roaring_bytes(rest, 2 * size);
  if (form == ContainerForm::kBitset) return take_roaring_bytes(rest, kBitsetBytes);
  ASSIGN_OR_RETURN(const auto count, take_roaring_bytes(rest, 2));
  return take_roaring_bytes(rest, std::size_t{4} * load<std::uint16_t>(count, 0));
}

void append_intervals(const RoaringContainer& container, std::vector<Interval>& intervals) {
  const auto add = [&](std::size_t low, std::size_t count) {
    const auto first = static_cast<std::uint32_t>((container.key * RoaringContainer::kSpan) + low);
    const auto last = static_cast<std::uint32_t>(first + count - 1);
    if (!intervals.empty() && intervals.back().last + 1 == first) {
      intervals.back().last = last;
    } else {
      intervals.push_back({first, last});
    }
  };
  const std::string_view bytes = container.bytes;
  if (container.form == ContainerForm::kArray) {
    for (std::size_t at = 0; at < bytes.size(); at += 2) add(load<std::uint16_t>(bytes, at), 1);
  } else if (container.form == ContainerForm::kRuns) {
    for (std::size_t at = 0; at < bytes.size(); at += 4) {
      add(load<std::uint16_t>(bytes, at), load<std::uint16_t>(bytes, at + 2) + 1);
    }
  } else {
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      // Adding its lowest bit to a word carries through that run of ones, and so clears it.
      for (auto word = load<std::uint64_t>(bytes, at); word != 0; word &= word + (word & -word)) {
        const int start = std::countr_zero(word);
        add((8 * at) + start, std::countr_one(word >> start));
      }
    }
  }
}

std::size_t runs_in_bitset(std::string_view words) {
  std::size_t runs = 0;
  std::uint64_t carry = 0;
  for (std::size_t at = 0; at < words.size(); at += 8) {
    const auto word = load<std::uint64_t>(words, at);
    runs += std::popcount(word & ~((word << 1) | carry));
    carry = word >> 63;
  }
  return runs;
}

std::size_t runs_in_array(std::string_view values) {
  std::size_t runs = 1;
  for (std::size_t at = 2; at < values.size(); at += 2) {
    runs += load<std::uint16_t>(values, at - 2) + 1 == load<std::uint16_t>(values, at) ? 0 : 1;
  }
  return runs;
}

bool runs_pay(std::size_t runs, std::size_t size) {
  return 2 * runs < std::min(size, kMaxArrayValues);
}

/// Appends the container's values to `out`, and returns the form that they took.
ContainerForm append_canonical(const RoaringContainer& container, std::string& out) {
  if (container.form != ContainerForm::kRuns) {
    const auto runs_in = container.form == ContainerForm::kArray ? runs_in_array : runs_in_bitset;
    if (!runs_pay(runs_in(container.bytes), container.size)) {
      out += container.bytes;
      return container.form;
    }
  }
  std::vector<Interval> runs;
  append_intervals(container, runs);
  if (runs_pay(runs.size(), container.size)) {
    append_integer(out, static_cast<std::uint16_t>(runs.size()));
    for (const Interval& run : runs) {
      append_integer(out, static_cast<std::uint16_t>(run.first));
      append_integer(out, static_cast<std::uint16_t>(run.last - run.first));
    }
    return ContainerForm::kRuns;
  }
  const ContainerForm form = form_without_runs(container.size);
  std::string bitset(form == ContainerForm::kBitset ? kBitsetBytes : 0, '\0');
  for (const Interval& run : runs) {
    for (std::uint64_t value = run.first; value <= run.last; ++value) {
      const auto low = static_cast<std::uint16_t>(value);
      if (form == ContainerForm::kArray) {
        append_integer(out, low);
      } else {
        bitset[low / 8] = static_cast<char>(bitset[low / 8] | (1 << (low % 8)));
      }
    }
  }
  out += bitset;
  return form;
}

}  // namespace

absl::StatusOr<std::vector<RoaringContainer>> take_roaring_containers(std::string_view& bytes) {
  std::string_view rest = bytes;
  ASSIGN_OR_RETURN(const RoaringHeader header, take_roaring_header(rest));
  std::vector<RoaringContainer> containers(header.containers);
  int previous_key = -1;
  for (std::size_t i = 0; i < header.containers; ++i) {
    RoaringContainer& container = containers[i];
    container.key = load<std::uint16_t>(header.keys_and_sizes, 4 * i);
    if (container.key <= std::exchange(previous_key, container.key)) {
      return corrupt("its keys are out of order");
    }
    if (!header.offsets.empty() &&
        load<std::uint32_t>(header.offsets, 4 * i) != bytes.size() - rest.size()) {
      return corrupt("a container is not at its stated position");
    }
    container.size = load<std::uint16_t>(header.keys_and_sizes, (4 * i) + 2) + 1;
    container.form = header.has_runs(i) ? ContainerForm::kRuns : form_without_runs(container.size);
    ASSIGN_OR_RETURN(container.bytes, take_contents(rest, container.form, container.size));
  }
  bytes = rest;
  return containers;
}

std::vector<Interval> intervals_in(std::span<const RoaringContainer> containers) {
  std::vector<Interval> intervals;
  for (const RoaringContainer& container : containers) append_intervals(container, intervals);
  return intervals;
}

std::string canonical_roaring(std::span<const RoaringContainer> containers) {
  const std::size_t count = containers.size();
  std::string contents;
  std::vector<std::size_t> starts(count);
  std::string run_flags((count + 7) / 8, '\0');
  bool has_runs = false;
  for (std::size_t i = 0; i < count; ++i) {
    starts[i] = contents.size();
    if (append_canonical(containers[i], contents) != ContainerForm::kRuns) continue;
    run_flags[i / 8] = static_cast<char>(run_flags[i / 8] | (1 << (i % 8)));
    has_runs = true;
  }

  std::string header;
  if (has_runs) {
    append_integer(header, static_cast<std::uint32_t>(kCookieWithRuns | ((count - 1) << 16)));
    header += run_flags;
  } else {
    append_integer(header, kCookieWithoutRuns);
    append_integer(header, static_cast<std::uint32_t>(count));
  }
  for (const RoaringContainer& container : containers) {
    append_integer(header, container.key);
    append_integer(header, static_cast<std::uint16_t>(container.size - 1));
  }
  if (!has_runs || count >= kFewestContainersWithOffsets) {
    const std::size_t header_size = header.size() + (4 * count);
    for (const std::size_t start : starts) {
      append_integer(header, static_cast<std::uint32_t>(header_size + start));
    }
  }
  return header + contents;
}

}  // namespace tiltyard::core
