// Decides, on callers' threads, whether a table takes another submission.
#pragma once

#include <cstddef>
#include <mutex>

#include <absl/status/status.h>

#include "core/publish/overload_control.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

/// Safe on any thread.
class Admission {
 public:
  explicit Admission(const TableOptions& options)
      : max_count_(options.max_in_flight), max_bytes_(options.max_in_flight_bytes) {}

  /// Takes a place for a submission, or says why there is none. Overload is ResourceExhausted.
  /// Those that give a lease have some places of their own, since its pause may have filled the
  /// rest.
  absl::Status admit(std::size_t bytes, const core::Timing& timing, bool gives_lease);
  void release(std::size_t bytes, bool gave_lease);
  std::size_t in_flight() const;
  void set_throttle(const core::Throttle& throttle);

  /// The table has been read. Nothing is admitted before this.
  void open();
  /// Nothing is admitted from now on.
  void close();
  bool is_closed() const;
  /// The table has failed for good, and everything is refused with the first such reason.
  void fail(absl::Status reason);
  absl::Status health() const;

 private:
  const std::size_t max_count_;
  const std::size_t max_bytes_;

  mutable std::mutex mutex_;
  std::size_t count_ = 0;
  std::size_t giving_leases_ = 0;
  std::size_t bytes_ = 0;
  core::Throttle throttle_;
  /// Each throttled submission adds its share, and a whole one lets it in.
  double credit_ = 0;
  bool opened_ = false;
  bool closed_ = false;
  absl::Status health_;
};

}  // namespace tiltyard::actors
