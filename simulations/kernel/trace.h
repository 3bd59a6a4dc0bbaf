// The record of a run: always a hash of all that happened, and on request the list of events.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/str_format.h>

#include "core/base/bytes.h"
#include "tiltyard/options.h"

namespace tiltyard::sim {

/// How often each rare path was taken.
using Counters = std::map<std::string, std::uint64_t, std::less<>>;

/// One row of the timeline.
struct Lane {
  std::string process;
  std::string name;
};

/// The name of the lanes that show injected faults.
inline constexpr const char* kFaultLane = "disasters";

/// Keeping the events costs time, and changes nothing else: the hash is the same either way.
enum class Recording : std::uint8_t { kHashOnly, kAllEvents };

class Trace {
 public:
  explicit Trace(Recording recording) : recording_(recording) {}

  Duration now() const { return now_; }
  void set_time(Duration now) { now_ = now; }

  /// An event that began at `start` and ends now.
  template <class... Args>
  void span(const Lane& lane, Duration start, const absl::FormatSpec<Args...>& format,
            const Args&... args) {
    mix(now_.count());
    (mix(args), ...);
    if (recording_ == Recording::kHashOnly) return;
    events_.push_back({lane, start, now_, absl::StrFormat(format, args...)});
  }
  template <class... Args>
  void note(const Lane& lane, const absl::FormatSpec<Args...>& format, const Args&... args) {
    span(lane, now_, format, args...);
  }

  void mix(std::integral auto value) {
    hash_ = (hash_ ^ (hash_ >> 29) ^ static_cast<std::uint64_t>(value)) * 0x9E37'79B9'7F4A'7C15;
  }
  void mix(std::string_view text) { mix(core::hash64(text)); }
  std::uint64_t hash() const { return hash_; }

  /// Counts a rare path if it was `taken`, and returns `taken`. A path that is probed but never
  /// taken is listed with a count of zero.
  bool probe(std::string_view path, bool taken = true);
  /// Lists a rare path with a count of zero, so that `--coverage` fails if it is never taken.
  void declare_probe(std::string_view path) { probe(path, /*taken=*/false); }
  Counters& counters() { return counters_; }

  /// The last `limit` events that are injected faults, or that mention a job or a version which
  /// `message` mentions.
  std::vector<std::string> events_about(const std::string& message, std::size_t limit) const;
  /// Writes the events in Chrome's trace event format, which Perfetto opens.
  void write_timeline(std::ostream& out) const;

 private:
  struct Event {
    Lane lane;
    Duration start;
    Duration end;
    std::string text;
  };

  Recording recording_;
  Duration now_{0};
  std::uint64_t hash_ = 1;
  Counters counters_;
  std::vector<Event> events_;
};

}  // namespace tiltyard::sim
