// Time and randomness, behind interfaces so that a simulator can supply its own.
#pragma once

#include <chrono>
#include <cstdint>

namespace tiltyard::io {

/// Safe on any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Since the Unix epoch. It may jump either way, so it only labels things.
  virtual std::chrono::nanoseconds wall() const = 0;
  /// Since some fixed moment. It never goes back.
  virtual std::chrono::nanoseconds steady() const = 0;
};

/// Safe on any thread.
class Entropy {
 public:
  virtual ~Entropy() = default;

  virtual std::uint64_t next() = 0;
};

const Clock& system_clock();
/// Differs between a parent and its forked child.
Entropy& system_entropy();

}  // namespace tiltyard::io
