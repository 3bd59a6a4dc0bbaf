// The put-if-absent of one manifest, and finding out what became of it.
//
// The store's reply alone cannot say. A put that fails may have landed, or may land later. A put
// that succeeds may have made a stray: a manifest under an old name that cleanup had freed.
//
//   putting -> listing -> settled                    ours is the newest version
//      ^          '-> reading chain -> settled       the table has gone further
//      |                    '-> syncing -> settled   ours landed, though the put failed
//      |          '-> withdrawing -> settled         ours landed in a table that was replaced
//      '-- pausing <- any error                      ten tries, and then in doubt
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/status/status.h>

#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "core/publish/put_verdict.h"

namespace tiltyard::core {

struct PutResult {
  PutVerdict verdict = PutVerdict::kLost;
  /// Why it was lost, unless that was to another writer. In doubt, why the last try failed. With
  /// `kUnknown`, that the table was replaced, unless cleanup is the cause.
  absl::Status error;
  /// Where the table stands, if the chain had to be read.
  std::optional<HeadScan> scan;
  /// The store's tag of our manifest, if it is the newest.
  std::string tag;
  /// When the listing that the verdict rests on was asked for.
  Instant listed_at{0};
};

class ManifestPut {
 public:
  enum class State : std::uint8_t {
    kPutting,
    kListing,
    kReadingChain,
    kSyncing,
    kWithdrawing,
    kPausing,
    /// `result` holds the verdict.
    kSettled,
    /// No try gave a verdict, and the manifest may yet land. Nothing else may be put until `start`
    /// is called again and settles it, or the table is seen to have reached its version.
    kInDoubt,
  };

  /// The candidate must be built on `known`, and all its files must be durable. `found_files`
  /// are inherited files that have just been seen to exist.
  ManifestPut(CandidatePtr candidate, KnownHead known, std::vector<std::string> found_files);

  /// Begins a round of tries. Every try puts the same bytes, so at most one version results.
  void start(Outbox& outbox);
  void on(event::PutAnswered answered, Outbox& outbox);
  void on(event::VersionsListed listed, Outbox& outbox);
  void on(event::ChainRead read, Outbox& outbox);
  void on(event::ManifestSynced synced, Outbox& outbox);
  void on(event::Withdrawn withdrawn, Outbox& outbox);
  void on(event::Timer timer, Outbox& outbox);

  State state() const { return state_; }
  const CandidatePtr& candidate() const { return candidate_; }
  const PutResult& result() const { return result_; }
  /// Whether the manifest's name may ever have held our bytes.
  bool may_have_landed() const { return may_have_landed_; }

 private:
  void try_once(Outbox& outbox);
  void list(Outbox& outbox);
  void try_failed(absl::Status error, Outbox& outbox);
  absl::Status not_listed() const;

  CandidatePtr candidate_;
  KnownHead known_;
  std::vector<std::string> found_files_;
  State state_ = State::kInDoubt;
  int tries_ = 0;
  Instant pause_ends_{0};
  /// What the store said to this try's put. OK if this try had no need to put.
  absl::Status reply_;
  bool may_have_landed_ = false;
  /// Some manifest has the name, so putting again would tell nothing.
  bool name_is_taken_ = false;
  /// The store said that it made our manifest, which is therefore durable.
  bool created_ = false;
  /// The listing that led to reading the chain had reached our version.
  bool was_listed_ = false;
  PutResult result_;
};

}  // namespace tiltyard::core
