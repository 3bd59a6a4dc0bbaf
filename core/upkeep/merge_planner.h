// Chooses the fragments to merge.
//
// Fragments fall into size tiers by their live rows. A full tier is merged along with all below it,
// and the result lands in a higher one. So a row is rewritten once for each tier at most.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/container/btree_map.h>

#include "core/format/bitmap.h"
#include "core/table/table_state.h"
#include "core/table/upkeep_settings.h"
#include "core/upkeep/tuning.h"

namespace tiltyard::core {

/// Whether row writes made each of the fragment's files, or merges of such files did.
bool is_from_row_writes(const pb::DataFragment& fragment);

/// Sets `indexed` to the fragments that an index covers, which are left to Lance's compaction.
/// Fails if those are not known. `reuse_history` is the file that the state's reuse entry names, if
/// any.
absl::Status find_indexed_fragments(const TableState& state, std::string_view reuse_history,
                                    Bitmap& indexed);

class MergePlanner {
 public:
  enum class Effort : std::uint8_t {
    /// Only what is worth a version while writes go on.
    kRoutine,
    /// Also the small fragments that this leaves, and those with many deleted rows.
    kThorough,
  };

  /// Fragments that must stay as they are.
  struct Exclusions {
    Bitmap indexed;
    /// Leases hold all that have a lower id.
    std::uint64_t held_below = 0;
  };

  explicit MergePlanner(const UpkeepTuning& tuning) : tuning_(tuning) {}

  /// Its cost follows what has changed since the last call, unless the schema or the mode has.
  void follow(StatePtr head, UpkeepMode mode);
  const StatePtr& head() const { return head_; }

  /// Whether enough has changed since the last plan for a routine one to be worth making.
  bool is_due() const;
  /// The ids of the fragments for one merge, in order. Empty if there is nothing to do.
  std::vector<std::uint32_t> plan(Effort effort, const Exclusions& exclusions);
  /// How many fragments the last plan had to choose from.
  std::size_t backlog() const { return backlog_; }

  /// Leaves out a fragment that cannot be read, or is full, until half of its rows are gone.
  void set_aside(std::uint32_t id);

 private:
  struct Candidate {
    std::uint32_t id = 0;
    std::uint64_t live_rows = 0;
    std::uint64_t deleted_rows = 0;
    /// The live rows' share of its files.
    std::uint64_t live_bytes = 0;
    /// Only fragments that agree in this can share a file.
    std::uint64_t shape = 0;
    /// Its live rows when it was set aside, or 0.
    std::uint64_t set_aside_at = 0;
  };

  void note(const pb::DataFragment& fragment);
  /// These take candidates of one shape, smallest first, and return those that are to be merged.
  std::vector<Candidate> full_tiers(std::vector<Candidate> candidates) const;
  static std::vector<Candidate> leftovers(const std::vector<Candidate>& candidates);

  UpkeepTuning tuning_;
  StatePtr head_;
  UpkeepMode mode_ = UpkeepMode::kOff;
  /// The columns that cannot be filled with nulls where a fragment lacks them.
  std::vector<std::int32_t> unfillable_;
  absl::btree_map<std::uint32_t, Candidate> candidates_;
  std::size_t added_since_plan_ = 0;
  std::size_t backlog_ = 0;
};

}  // namespace tiltyard::core
