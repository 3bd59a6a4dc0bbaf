// What a coordinator takes from the machine. `tiltyard::testing` supplies its own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "actors/pipeline.h"
#include "io/async/event_loop.h"
#include "io/clock.h"
#include "io/store/storage.h"
#include "tiltyard/options.h"

namespace tiltyard::api {

/// It serves one coordinator, which makes one call at a time.
class Platform {
 public:
  virtual ~Platform() = default;

  /// `location` is canonical.
  virtual absl::StatusOr<std::shared_ptr<io::Store>> open_store(
      const std::string& location, const io::StoreOptions& options) = 0;
  /// Supplies the environment's `clock`, `entropy` and `long_work`.
  virtual std::shared_ptr<actors::Pipeline> spawn(actors::Environment environment) = 0;
  /// Returns once all actors have ended. Every pipeline must have been told to stop.
  virtual void stop() = 0;
  virtual io::EventLoopPtr event_loop() const { return nullptr; }
};

/// Real threads and real stores. Throws `std::system_error` if it cannot start the threads.
std::unique_ptr<Platform> start_system_platform(const CoordinatorOptions& options);

/// While one exists, it stands in for the machine on the thread that made it. So code that starts
/// its own coordinator, or draws a uuid, can be simulated unchanged.
class PlatformOverride {
 public:
  using Start = std::function<std::unique_ptr<Platform>(const CoordinatorOptions&)>;

  /// While any thread simulates, a thread without an override can start no platform. It would be
  /// one of the simulated service's, about to write to a real table.
  enum class Kind : std::uint8_t { kSimulated, kReal };

  PlatformOverride(Kind kind, Start start, io::Entropy& entropy);
  PlatformOverride(const PlatformOverride&) = delete;
  PlatformOverride& operator=(const PlatformOverride&) = delete;
  /// They must end in the reverse order of their making.
  ~PlatformOverride();

  static bool is_set();

 private:
  friend absl::StatusOr<std::unique_ptr<Platform>> start_platform(
      const CoordinatorOptions& options);
  friend io::Entropy& thread_entropy();

  Kind kind_;
  Start start_;
  io::Entropy* entropy_;
  const PlatformOverride* outer_;
};

/// The system's, unless this thread has an override.
absl::StatusOr<std::unique_ptr<Platform>> start_platform(const CoordinatorOptions& options);
io::Entropy& thread_entropy();

}  // namespace tiltyard::api
