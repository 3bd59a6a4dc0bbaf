// Time and randomness, behind interfaces so that a simulator can supply its own.
#pragma once

#include <chrono>
#include <cstdint>

namespace tiltyard::io {

/// Safe on any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  /// The time since the Unix epoch. It can jump in either direction, so use it only for timestamps,
  /// and never to order events or measure durations.
  virtual std::chrono::nanoseconds wall() const = 0;
  /// The time since some fixed moment. It never goes back.
  virtual std::chrono::nanoseconds steady() const = 0;
};

/// Safe on any thread.
class Entropy {
 public:
  virtual ~Entropy() = default;

  virtual std::uint64_t next() = 0;
};

const Clock& system_clock();
/// Random numbers from the kernel. They differ even between a parent and its forked child.
Entropy& system_entropy();

}  // namespace tiltyard::io
