#include "core/upkeep/merge_planner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/format/data_file.h"
#include "core/format/feature_flags.h"
#include "core/format/paths.h"
#include "core/index/ledger.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "core/table/schema.h"

namespace tiltyard::core {
namespace {

/// For a file that does not state its size. The merge measures it before it reads it.
constexpr std::uint64_t kGuessedRowBytes = 64;
/// Rewriting this much costs less than the version that publishes it.
constexpr std::uint64_t kTrivialBytes = kMiB;

/// Whether the fragment is nothing but plain files in this table's own folders.
bool is_plain(const pb::DataFragment& fragment) {
  const auto is_readable = [](const pb::DataFile& file) {
    const DataFileVersion version = version_of(file);
    return !file.has_base_id() && version.major == 2 && version.minor <= 2;
  };
  const FragmentTotals totals = FragmentTotals::of(fragment);
  return std::ranges::all_of(fragment.files(), is_readable) &&
         !fragment.deletion_file().has_base_id() && !totals.any(FragmentTotals::kOverlays) &&
         !totals.any(FragmentTotals::kSpilledLineage) && !totals.any(FragmentTotals::kUncounted) &&
         !fragment.has_external_row_ids() && !fragment.has_external_created_at_versions() &&
         !fragment.has_external_last_updated_at_versions();
}

/// Format 2.0 cannot hold a null struct.
std::vector<std::int32_t> unfillable_columns(const pb::Manifest& header) {
  std::vector<std::int32_t> ids;
  if (data_format_of(header) != "2.0") return ids;
  for (const pb::Field& field : header.fields()) {
    if (field.parent_id() == kNoParent && field.logical_type() == "struct")
      ids.push_back(field.id());
  }
  return ids;
}

}  // namespace

bool is_from_row_writes(const pb::DataFragment& fragment) {
  return std::ranges::all_of(fragment.files(), [](const pb::DataFile& file) {
    return file.path().ends_with(kRowFileSuffix);
  });
}

absl::Status find_indexed_fragments(const TableState& state, std::string_view reuse_history,
                                    Bitmap& indexed) {
  const FileLookup files = [reuse_history](const std::string& /*path*/) { return reuse_history; };
  ASSIGN_OR_RETURN(const Ledger ledger,
                   Ledger::load(state.header, find_reuse_entry(state.indices), files));
  if (!ledger.complete()) return unsupported("a fragment reuse history from a newer Lance");
  Bitmap covered;
  for (const pb::IndexMetadata& segment : state.indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    if (!coverage) return unsupported("the coverage of %s is unknown", segment_label(segment));
    covered |= *coverage;
  }
  indexed = covered | ledger.destinations_of(covered);
  return absl::OkStatus();
}

void MergePlanner::follow(StatePtr head, UpkeepMode mode) {
  const bool starts_again = !head_ || mode != mode_ ||
                            data_format_of(head->header) != data_format_of(head_->header) ||
                            !std::ranges::equal(head->header.fields(), head_->header.fields(), {},
                                                &pb::Field::id, &pb::Field::id);
  FragmentList before;
  if (starts_again) {
    candidates_.clear();
    mode_ = mode;
    unfillable_ = unfillable_columns(head->header);
  } else {
    before = head_->fragments;
  }
  head_ = std::move(head);
  before.for_each_differing_from(head_->fragments, [this](const pb::DataFragment& fragment) {
    if (!head_->fragments.contains(fragment.id())) candidates_.erase(fragment.id());
  });
  head_->fragments.for_each_differing_from(before, std::bind_front(&MergePlanner::note, this));
}

void MergePlanner::note(const pb::DataFragment& fragment) {
  const auto id = static_cast<std::uint32_t>(fragment.id());
  const std::uint64_t rows = fragment.physical_rows();
  const std::uint64_t deleted = fragment.deletion_file().num_deleted_rows();
  const bool is_ours_to_merge =
      mode_ == UpkeepMode::kOn || (mode_ == UpkeepMode::kUnset && is_from_row_writes(fragment));
  std::uint64_t bytes = 0;
  for (const pb::DataFile& file : fragment.files()) {
    const std::uint64_t stated = file.file_size_bytes();
    bytes += std::min<std::uint64_t>(stated > 0 ? stated : rows * kGuessedRowBytes,
                                     tuning_.merged_bytes + 1);
  }
  const bool is_sound = is_ours_to_merge && is_plain(fragment) && deleted < rows;
  const std::uint64_t live_bytes = is_sound ? bytes * (rows - deleted) / rows : 0;
  if (!is_sound || bytes > tuning_.merged_bytes || 2 * live_bytes >= tuning_.merged_bytes) {
    candidates_.erase(id);
    return;
  }

  std::string stored;
  for (const std::int32_t column : unfillable_) {
    const auto holds = [column](const pb::DataFile& file) {
      return std::ranges::count(file.fields(), column) > 0;
    };
    stored += std::ranges::any_of(fragment.files(), holds) ? '1' : '0';
  }
  const auto [place, is_new] = candidates_.try_emplace(id);
  added_since_plan_ += is_new ? 1 : 0;
  place->second = {id,         rows - deleted, deleted,
                   live_bytes, hash64(stored), place->second.set_aside_at};
}

bool MergePlanner::is_due() const {
  return candidates_.size() >= tuning_.least_merged &&
         4 * added_since_plan_ >= tuning_.least_merged;
}

std::vector<std::uint32_t> MergePlanner::plan(Effort effort, const Exclusions& exclusions) {
  std::map<std::uint64_t, std::vector<Candidate>> by_shape;
  backlog_ = 0;
  for (const auto& [id, candidate] : candidates_) {
    if (id < exclusions.held_below || exclusions.indexed.contains(id) ||
        (candidate.set_aside_at > 0 && 2 * candidate.live_rows > candidate.set_aside_at))
      continue;
    by_shape[candidate.shape].push_back(candidate);
    ++backlog_;
  }

  for (auto& [shape, candidates] : by_shape) {
    std::ranges::sort(candidates, {},
                      [](const Candidate& one) { return std::pair(one.live_rows, one.id); });
    std::vector<std::uint32_t> ids;
    std::uint64_t bytes = 0;
    for (const Candidate& candidate :
         effort == Effort::kRoutine ? full_tiers(candidates) : leftovers(candidates)) {
      bytes += candidate.live_bytes;
      if (ids.size() == tuning_.most_merged || bytes > tuning_.merged_bytes) break;
      ids.push_back(candidate.id);
    }
    if (ids.empty()) continue;
    std::ranges::sort(ids);
    return ids;
  }
  added_since_plan_ = 0;
  return {};
}

std::vector<MergePlanner::Candidate> MergePlanner::full_tiers(
    std::vector<Candidate> candidates) const {
  std::size_t chosen = 0;
  std::uint64_t tier_end = 1;
  for (std::size_t first = 0; first < candidates.size(); tier_end *= tuning_.tier_width) {
    const std::size_t end =
        std::ranges::lower_bound(candidates, tier_end, {}, &Candidate::live_rows) -
        candidates.begin();
    if (end - first >= tuning_.tier_width) chosen = end;
    first = end;
  }
  candidates.resize(chosen >= tuning_.least_merged ? chosen : 0);
  return candidates;
}

std::vector<MergePlanner::Candidate> MergePlanner::leftovers(
    const std::vector<Candidate>& candidates) {
  // A fragment is worth rewriting if that at least doubles it, or drops a tenth of its rows.
  std::size_t smallest = 0;
  std::uint64_t smaller_bytes = 0;
  for (std::size_t i = 0; i < candidates.size(); smaller_bytes += candidates[i++].live_bytes) {
    if (candidates[i].live_bytes <= std::max(smaller_bytes, kTrivialBytes)) smallest = i + 1;
  }
  const auto is_worn = [](const Candidate& candidate) {
    return 9 * candidate.deleted_rows >= candidate.live_rows;
  };
  std::vector<Candidate> chosen;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (i < smallest || is_worn(candidates[i])) chosen.push_back(candidates[i]);
  }
  if (chosen.size() == 1 && !is_worn(chosen.front())) chosen.clear();
  return chosen;
}

void MergePlanner::set_aside(std::uint32_t id) {
  if (const auto found = candidates_.find(id); found != candidates_.end())
    found->second.set_aside_at = found->second.live_rows;
}

}  // namespace tiltyard::core
