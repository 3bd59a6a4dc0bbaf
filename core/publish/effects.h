// All that the publisher can ask for. Effects must be begun in the order in which they are given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/status/status.h>

#include "core/base/counter.h"
#include "core/base/instant.h"
#include "core/log/head_scan.h"
#include "core/manifest/candidate.h"
#include "core/publish/known_head.h"

namespace tiltyard::core {
namespace effect {

// Work on the store, each answered by one event.

/// Writes the version's deletion files and its `.txn`, and waits until its members' staged files
/// are checked and durable. Meanwhile it looks for some files of the known head, to see that this
/// is still there. Answered by `FilesWritten`, unless the candidate is discarded first.
struct WriteFiles {
  CandidatePtr candidate;
  /// The head's own files, and a sample of those that the candidate keeps from it.
  std::vector<std::string> head_files;
  std::vector<std::string> inherited_files;
};

/// Finds what has happened since `known`. Answered by `HeadScanned`.
struct ScanHead {
  KnownHead known;
  /// Give the table an identity first, if it has none.
  bool creates_identity = false;
};

/// Syncs the head's manifest, and its files that `last_durable` lacks. Answered by `HeadSynced`.
struct SyncHead {
  KnownHead known;
};

/// The put-if-absent. Answered by `PutAnswered`.
struct PutManifest {
  CandidatePtr candidate;
};

/// Lists the newest versions, and checks that they are of the table that is `known`. Answered by
/// `VersionsListed`.
struct ListVersions {
  KnownHead known;
  CandidatePtr candidate;
  /// Inherited files that were there before the put.
  std::vector<std::string> found_files;
  /// Also read the version after the known head, which a rival seems to have won.
  bool reads_winner = false;
};

/// Follows the chain of markers from the listed version down to `known`. Answered by `ChainRead`.
struct ReadChain {
  KnownHead known;
  VersionListing listing;
  /// Then checks that the table is still the same. Another's chain would not show our put.
  bool checks_table = false;
  /// Inherited files that were there before the put.
  std::vector<std::string> found_files;
};

/// Syncs the manifest of `version`, or that of `head_version` if cleanup has removed it. Answered
/// by `ManifestSynced`.
struct SyncManifest {
  Naming naming;
  std::uint64_t version;
  std::uint64_t head_version;
};

/// Moves the candidate's manifest, which is an orphan, out of `_versions/`. Answered by
/// `Withdrawn`.
struct Withdraw {
  CandidatePtr candidate;
};

/// Lists a page of `_transactions/`. Answered by `AttemptsListed`.
struct ListAttempts {
  std::string after;
  std::size_t limit;
};

// Work on the store that nothing but closing waits for.

/// Removes the files of a candidate that is certainly no part of the table.
struct Discard {
  CandidatePtr candidate;
  /// Its manifest may lie in the store as a stray, and is then removed too.
  bool may_be_stray = false;
};

/// Lance 13 starts from the version hint, and a stale one can make it commit a stray.
struct WriteHint {
  std::uint64_t version;
};

// For callers.

/// From now on a member whose deadline passes is told `unknown` and not `failed`, and so is another
/// submission of its uuid. Answered by `MarkedSent`.
struct MarkSent {
  CandidatePtr candidate;
};

/// The manifest certainly did not land, so its members are waiting again.
struct MarkUnsent {
  CandidatePtr candidate;
};

/// The manifest that was marked sent has landed or never will, so its uuids are not in doubt.
struct ClearDoubt {};

/// The candidate is published. Tells the other actors, and then gives its receipts and replies.
struct Acknowledge {
  CandidatePtr candidate;
};

/// Gives these outcomes, except to submissions that have one already.
struct Answer {
  std::vector<Reply> replies;
};

/// Answers this many refreshes, the oldest first.
struct AnswerRefreshes {
  std::size_t count;
  absl::Status status;
};

/// The table has failed for good, so nothing more is to be admitted.
struct FailTable {
  absl::Status reason;
};

/// Answers every `CloseAsked`, once the removals and hints that are under way have ended.
struct FinishClosing {};

/// Answers one `CloseAsked` at once, if it still waits, because its deadline has passed.
struct AbandonClosing {
  std::uint64_t id;
};

// For the other actors.

/// Nothing that is unpublished will be published. It has to be resolved again, on `head`.
struct Rewind {
  Generation generation = 0;
  Head head;
  Freshness freshness = Freshness::kMayBeStale;
  /// What the scan that found `head` read on its way, which saves the resolver reading it again.
  std::vector<FramePtr> frames;
  std::vector<VersionPtr> versions;
};

/// Frames that are confirmed and durable, in order.
struct Archive {
  std::vector<FramePtr> frames;
  /// They may be written for as long as the store holds the table that has this head.
  KnownHead known;
};

/// Archives all frames without the usual delay. Answered by an `Archived` that says so.
struct FlushArchive {};

// For the clock and the metrics.

/// Answered by `Timer`. It does not cancel an earlier one.
struct WakeAt {
  Instant time;
};

struct Count {
  Counter counter;
};

/// How long one candidate waited for its turn, and how long its turn took.
struct RecordTimes {
  Duration queued;
  Duration working;
};

}  // namespace effect

using Effect =
    std::variant<effect::WriteFiles, effect::ScanHead, effect::SyncHead, effect::PutManifest,
                 effect::ListVersions, effect::ReadChain, effect::SyncManifest, effect::Withdraw,
                 effect::ListAttempts, effect::Discard, effect::WriteHint, effect::MarkSent,
                 effect::MarkUnsent, effect::ClearDoubt, effect::Acknowledge, effect::Answer,
                 effect::AnswerRefreshes, effect::FailTable, effect::FinishClosing,
                 effect::AbandonClosing, effect::Rewind, effect::Archive, effect::FlushArchive,
                 effect::WakeAt, effect::Count, effect::RecordTimes>;

/// Gathers the effects of one event, which the publisher was given at `now`.
struct Outbox {
  void emit(Effect effect) { effects.push_back(std::move(effect)); }
  void count(Counter counter) { emit(effect::Count{counter}); }

  Instant now{0};
  std::vector<Effect> effects;
};

}  // namespace tiltyard::core
