// Assertions about tiltyard's own state. They are on in every build, and never judge input.
#pragma once

#include <stdexcept>
#include <string>

namespace tiltyard::core {

/// Thrown rather than aborting, so that a bug stops one table and not the host's process.
class BrokenInvariant : public std::logic_error {
 public:
  BrokenInvariant(const char* condition, const char* function)
      : std::logic_error(std::string("broken invariant in ") + function + ": " + condition) {}
};

}  // namespace tiltyard::core

#define INVARIANT(condition) \
  ((condition) ? void() : throw ::tiltyard::core::BrokenInvariant(#condition, __func__))
