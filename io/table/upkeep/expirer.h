// Runs rounds of expiry until nothing more is due.
#pragma once

#include <cstdint>
#include <optional>

#include "core/manifest/candidate.h"
#include "io/table/upkeep/expiry_round.h"
#include "io/table/upkeep/surveyor.h"

namespace tiltyard::io {

/// It runs one pass at a time. `files` must outlive it.
class Expirer {
 public:
  enum class Sweep : std::uint8_t { kDaily, kNow };

  Expirer(const Files& files, ExpiryHost host, const core::UpkeepTuning& tuning,
          const core::ArchiveTuning& archive_tuning)
      : files_(files),
        host_(std::move(host)),
        tuning_(tuning),
        archive_(files, archive_tuning, Archive::OnTrim::kGoOn),
        store_(files) {}

  /// Allowed during a pass.
  void note(const core::Candidate& published) { surveyor_.note(published); }

  /// Adds what it does to `report`, and returns when the next pass would have work if the table
  /// stays as it is. It removes nothing unless upkeep is on. When in doubt it stops, with the
  /// reason.
  Task<absl::StatusOr<absl::Time>> pass(Sweep when, UpkeepReport& report);

 private:
  /// Nothing if upkeep is not on.
  Task<absl::StatusOr<std::optional<ExpiryRound>>> begin_round(UpkeepReport& report);
  /// Takes its time, and after `until` leaves the rest to the next pass. False if upkeep is not on.
  Task<absl::StatusOr<bool>> remove_due_files(absl::Time until, UpkeepReport& report);
  Task<absl::StatusOr<absl::Time>> end_pass(ExpiryRound& round, const RoundProgress& progress,
                                            Sweep when);
  /// Returns once the archive has it too, since only then can versions below it go.
  Task<absl::Status> add_barrier(UpkeepReport& report);
  /// Waits a few seconds at most for the archive to reach `head`, and says whether it has.
  Task<absl::StatusOr<bool>> await_archive(core::Head head);
  std::uint64_t archived_end() const;

  const Files& files_;
  ExpiryHost host_;
  core::UpkeepTuning tuning_;
  Archive archive_;
  ExpiryStore store_;
  Surveyor surveyor_;
  /// The stored one, and what has been learnt since.
  pb::VersionSurvey survey_;
  core::Head head_;
};

}  // namespace tiltyard::io
