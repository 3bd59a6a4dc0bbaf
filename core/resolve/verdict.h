// The terms in which conflict rules are written.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/change/change.h"

namespace tiltyard::core {

/// A change that is being committed (`mine`), and an earlier one that it did not see (`theirs`).
struct Race {
  const Change& mine;
  const Change& theirs;
  /// The newest built version. Earlier members of the open group are not in it.
  const TableState& head;
};

/// What a rule decides about a race. A default-constructed verdict means that there is no conflict.
struct Verdict {
  enum class Ruling : std::uint8_t { kCompatible, kRetry, kIncompatible };

  static Verdict retry(std::string reason, const Bitmap& fragments = {}) {
    return {Ruling::kRetry, std::move(reason), fragments.values(), {}};
  }
  static Verdict incompatible(std::string reason, const Bitmap& fragments = {}) {
    return {Ruling::kIncompatible, std::move(reason), fragments.values(), {}};
  }
  bool refuses() const { return ruling != Ruling::kCompatible; }

  Ruling ruling = Ruling::kCompatible;
  /// What the other change did, as in "rewrote field 2 of fragment 3". The conflict's message puts
  /// "version 7 (Update) " before it.
  std::string reason;
  /// The fragments and rows over which the two conflict.
  std::vector<std::uint32_t> fragments;
  std::vector<RowAddress> rows;
};

using Rule = Verdict (*)(const Race&);

}  // namespace tiltyard::core
