// A publisher whose events are given as lines of text. scripts/README.md lists the commands.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/publish/publisher.h"

namespace tiltyard::core {

class ScriptedPublisher {
 public:
  /// Gives a line for each effect. Throws if the command is not understood.
  std::vector<std::string> run(const std::string& command);
  Publisher::State state() const { return publisher_.value().state(); }

 private:
  struct Words;

  void start(const Words& words);
  void run_quietly(const std::vector<std::string>& commands);
  void wait(Duration span);
  Event event_of(const Words& words);
  event::Built build(const Words& words);
  /// The versions that `words` list, after the head that the publisher knows.
  absl::StatusOr<HeadScan> scan_of(const Words& words) const;
  void step(Event event);

  std::optional<Publisher> publisher_;
  Instant now_{0};
  std::multiset<Instant> timers_;
  std::uint64_t closes_ = 0;
  std::vector<std::string> lines_;

  // What the resolver would know.
  Generation generation_ = 0;
  Head published_;
  Head last_built_;
  std::vector<std::string> names_;
  std::map<std::string, CandidatePtr> candidates_;
};

}  // namespace tiltyard::core
