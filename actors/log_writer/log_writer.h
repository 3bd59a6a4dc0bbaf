// The log writer publishes candidates as versions, and answers their callers. It gives
// `core::Publisher` its messages and the store's answers, and carries out the effects.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/log_writer/staged_file_checker.h"
#include "actors/log_writer/version_files.h"
#include "actors/outcome_table.h"
#include "actors/shared/shared_state.h"
#include "core/publish/publisher.h"
#include "core/publish/write_rate.h"
#include "io/table/head_scan.h"

namespace tiltyard::actors {

class LogWriter {
 public:
  using Inbox = ToLogWriter;
  static constexpr const char* kName = "log writer";

  LogWriter(const ActorServices& services, const Environment& environment, SharedState& shared);

  void receive(Prepared message);
  void receive(Refresh message);
  void receive(Close message);
  /// The other messages are the publisher's events as they are.
  void receive(core::Event event) { events_.push_back(std::move(event)); }
  void advance();

 private:
  /// Carries out one effect.
  struct Performer;

  /// Makes the result of a request to the store the publisher's next event.
  template <class Event>
  Task<Nothing> report(Task<Event> request);
  void acknowledge(const core::CandidatePtr& candidate);
  void answer_closes();

  const ActorServices& services_;
  SharedState& shared_;
  Log log_;
  io::Entropy& entropy_;
  io::Archive archive_;
  io::ScanTools scan_tools_;

  core::Publisher publisher_;
  std::deque<core::Event> events_;
  core::WriteRate write_rate_;

  OutcomeTable outcomes_;
  std::deque<std::shared_ptr<Completion>> refreshes_;
  std::map<std::uint64_t, std::shared_ptr<Completion>> closes_;
  std::uint64_t closes_asked_ = 0;
  bool closes_wait_for_files_ = false;

  StagedFileChecker staged_files_;
  VersionFiles version_files_;
  std::list<Task<Nothing>> requests_;
};

}  // namespace tiltyard::actors
