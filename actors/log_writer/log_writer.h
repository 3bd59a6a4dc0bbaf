// The last stage: publishes candidates one at a time, answers their callers, and finds the
// versions that others wrote.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "actors/archiver/archiver.h"
#include "actors/context.h"
#include "actors/log_writer/file_gate.h"
#include "actors/log_writer/head_tracker.h"
#include "actors/log_writer/lookout.h"
#include "actors/log_writer/put.h"
#include "core/publish/write_rate.h"

namespace tiltyard::actors {

class LogWriter {
 public:
  using Inbox = ToLogWriter;
  static constexpr const char* kName = "log writer";

  explicit LogWriter(const Context& context)
      : context_(context),
        tracker_(context),
        archiver_(context, tracker_.identity()),
        file_gate_(context),
        lookout_(context) {}

  void receive(Prepared message) { file_gate_.begin(std::move(message)); }
  void receive(Built message);
  void receive(Refresh message) { refreshes_.push_back(std::move(message)); }
  void receive(Close message);
  void advance();

 private:
  /// A candidate's other files are written while it waits its turn.
  struct Outgoing {
    Built built;
    Task<absl::Status> files_written;
  };

  Task<Nothing> work();
  Task<Nothing> refresh();
  Task<Nothing> publish(Outgoing outgoing);
  /// All that must come before the put. It may find that the candidate is out of date, and rewind.
  Task<absl::Status> get_ready(const core::Candidate& candidate);
  /// Waits for the version of a rival that was seen to try, which rewinds.
  Task<absl::Status> yield_to_rival();
  Task<absl::Status> settle_doubt();
  Task<Nothing> conclude(Put put, Settlement settlement);
  Task<Nothing> finish_closing();

  /// Rewinds if others have moved the head.
  Task<absl::Status> look(bool claim_identity, bool for_oldest_group);
  void follow(core::HeadScan found, bool for_oldest_group);
  void rewind(Rewind message = {});
  /// Makes the head durable, which lets others' frames be archived.
  Task<absl::Status> secure_head();

  void answer(const core::CandidatePtr& candidate);
  void fail(const core::Candidate& candidate, const absl::Status& reason);
  absl::Status note_if_fatal(absl::Status status);

  Task<absl::Status> write_files(core::CandidatePtr candidate) const;
  /// Refuses the members whose files are unsound, or could not be synced. It too may rewind.
  Task<absl::Status> await_files(const Outgoing& outgoing);
  Task<Nothing> discard(Outgoing outgoing) const;
  Task<Nothing> write_hints();

  const Context& context_;
  HeadTracker tracker_;
  Archiver archiver_;
  FileGate file_gate_;
  Lookout lookout_;
  core::WriteRate write_rate_;
  Generation generation_ = 0;

  std::deque<Outgoing> outgoing_;
  std::vector<Refresh> refreshes_;
  std::vector<Close> closing_;
  /// A put that was answered `unknown`, and may yet land.
  std::optional<Put> doubt_;
  /// Others' frames, until `secure_head`.
  std::vector<core::FramePtr> found_frames_;
  std::optional<Instant> last_put_;
  std::optional<std::uint64_t> unhinted_version_;

  std::deque<Task<Nothing>> chores_;
  Task<Nothing> hints_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
