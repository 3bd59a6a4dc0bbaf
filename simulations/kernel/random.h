// The only source of randomness in a run.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include "core/base/invariant.h"
#include "io/clock.h"
#include "tiltyard/options.h"

namespace tiltyard::sim {

/// SplitMix64. The standard's distributions differ between libraries, so none is used.
///
/// Never draw twice in one expression: compilers evaluate arguments in different orders.
class Random final : public io::Entropy {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() override {
    std::uint64_t bits = state_ += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
    return bits ^ (bits >> 31);
  }

  std::uint64_t below(std::uint64_t end) {
    INVARIANT(end > 0);
    return next() % end;
  }
  /// A number from `low` to `high`, both included.
  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    return low + below(high - low + 1);
  }
  Duration up_to(Duration most) { return Duration(between(0, most.count())); }
  bool chance(double probability) {
    return static_cast<double>(next() >> 11) < probability * 0x1p53;
  }

  template <class Range>
  auto& pick(Range& range) {
    return *std::next(std::begin(range), static_cast<std::ptrdiff_t>(below(std::size(range))));
  }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return pick(values);
  }

  /// At most `count` of `values`, in random order.
  template <class Value>
  std::vector<Value> sample(std::vector<Value> values, std::size_t count) {
    for (std::size_t i = 0; i < count && i < values.size(); ++i) {
      std::swap(values[i], values[between(i, values.size() - 1)]);
    }
    if (count < values.size()) values.resize(count);
    return values;
  }

 private:
  std::uint64_t state_;
};

}  // namespace tiltyard::sim
