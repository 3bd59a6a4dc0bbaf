// Decides which versions go, and which files go with them.

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/upkeep/expiry_state.h"
#include "core/upkeep/file_set.h"
#include "core/upkeep/survey.h"
#include "io/table/upkeep/expiry_round.h"
#include "io/table/upkeep/manifest_reader.h"

namespace tiltyard::io {
namespace {

/// A survey that has only moved on is saved after this many versions. Until then a restart repeats
/// it.
constexpr std::uint64_t kVersionsWorthSaving = 1024;

class Condemnation {
 public:
  explicit Condemnation(ExpiryRound& round)
      : round_(round), manifests_(round.files, round.head), next_(round.store.state()) {
    *next_.mutable_survey() = round.survey;
    next_.clear_marked();
  }

  Task<absl::StatusOr<RoundProgress>> run() {
    CO_RETURN_IF_ERROR(co_await reconsider_kept());
    CO_RETURN_IF_ERROR(co_await examine_new());
    if (!going_.empty()) {
      CO_RETURN_IF_ERROR(co_await spare_neighbours());
      CO_ASSIGN_OR_RETURN(const bool is_free, co_await mark());
      progress_.was_thwarted = !is_free;
      if (!is_free) co_return progress_;
      CO_RETURN_IF_ERROR(co_await record_removal());
    }
    core::drop_kept_versions(going_, next_);
    if (is_worth_saving()) {
      CO_RETURN_IF_ERROR(co_await round_.store.save(next_));
      round_.survey = next_.survey();
    }
    co_return progress_;
  }

 private:
  bool is_full() {
    const core::UpkeepTuning& tuning = round_.retention.tuning;
    progress_.has_more =
        progress_.manifests >= tuning.round_versions || dead_.size() >= tuning.round_files;
    return progress_.has_more;
  }

  /// Null unless the manifest is there, and is known to be that version's.
  Task<absl::StatusOr<core::StatePtr>> read_confirmed(std::uint64_t version,
                                                      std::uint64_t fingerprint) {
    CO_ASSIGN_OR_RETURN(const auto manifest, co_await manifests_.at(version));
    if (!manifest || manifest->state->version().fingerprint != fingerprint) co_return nullptr;
    co_return manifest->state;
  }

  /// The manifest's fingerprint, or 0 if it may be a stray. A stray can name staged files that were
  /// committed later, so it must not decide what is dead.
  Task<absl::StatusOr<std::uint64_t>> confirm(const core::ManifestFile& manifest) {
    const Version version = manifest.state->version();
    if (version.number == round_.survey.version())
      co_return version.fingerprint == round_.survey.fingerprint() ? version.fingerprint : 0;
    CO_ASSIGN_OR_RETURN(const core::FramePtr frame,
                        co_await round_.archive.frame_of_version(version.number));
    const bool is_real =
        frame ? frame->header().fingerprint() == version.fingerprint : manifest.prefix.empty();
    co_return is_real ? version.fingerprint : 0;
  }

  void condemn(std::uint64_t version, core::StatePtr confirmed) {
    going_.insert(version);
    if (!confirmed) return;
    dead_.add_files_of(*confirmed, *last_going_);
    has_blob_files_ |= core::has_blob_files(confirmed->header);
    last_going_ = std::move(confirmed);
  }

  Task<absl::Status> reconsider_kept() {
    for (const pb::KeptVersion& kept : next_.kept()) {
      if (!round_.retention.expires(kept)) continue;
      if (is_full()) break;
      ++progress_.manifests;
      CO_ASSIGN_OR_RETURN(auto state, co_await read_confirmed(kept.version(), kept.fingerprint()));
      condemn(kept.version(), std::move(state));
    }
    co_return absl::OkStatus();
  }

  /// Other writers' clocks may be wrong, so a version is taken to be no older than its parent, and
  /// no younger than when we first saw it.
  std::int64_t time_of(const pb::Manifest& header, std::int64_t parent_began) {
    std::int64_t time = absl::ToUnixMillis(core::timestamp_of(header));
    const std::int64_t now = absl::ToUnixMillis(round_.retention.now);
    if (time > now && header.version() > next_.seen_version()) {
      next_.set_seen_version(round_.head.version());
      next_.set_seen_at(now);
    }
    if (header.version() <= next_.seen_version()) time = std::min(time, next_.seen_at());
    return std::max(time, parent_began);
  }

  Task<absl::Status> examine_new() {
    const std::uint64_t head = round_.head.version();
    CO_ASSIGN_OR_RETURN(auto current, co_await manifests_.first_from(
                                          std::max<std::uint64_t>(next_.frontier(), 1), head));
    if (!current) co_return absl::OkStatus();
    const bool is_frontier = current->state->header.version() == next_.frontier();
    std::int64_t began = next_.frontier_began();
    if (!is_frontier) began = time_of(current->state->header, began);

    while (true) {
      const std::uint64_t version = current->state->header.version();
      CO_ASSIGN_OR_RETURN(auto following, co_await manifests_.first_from(version + 1, head));
      if (!following) break;
      pb::KeptVersion entry;
      entry.set_version(version);
      entry.set_began(began);
      entry.set_ended(time_of(following->state->header, began));
      const std::uint64_t next = following->state->header.version();
      const bool can_confirm =
          next <= std::min(round_.survey.version(), round_.archive.last_version());
      if (!can_confirm || !round_.retention.examines(entry) || is_full()) {
        progress_.waiting = std::move(entry);
        progress_.awaits_barrier = next > round_.retention.barrier;
        break;
      }
      ++progress_.manifests;
      CO_ASSIGN_OR_RETURN(const std::uint64_t fingerprint, co_await confirm(*current));
      entry.set_fingerprint(fingerprint);
      entry.set_essential(fingerprint == 0 || core::is_essential(*current) ||
                          std::ranges::binary_search(round_.anchors, version));
      if (const auto first = core::first_rewritten(*current)) entry.set_first_rewritten(*first);
      if (round_.retention.expires(entry))
        condemn(version, fingerprint != 0 ? current->state : nullptr);

      began = entry.ended();
      current = std::move(following);
      next_.set_frontier(next);
      next_.set_frontier_began(began);
      core::add_kept_version(std::move(entry), next_);
    }
    if (!going_.empty() && current->state->header.version() == next_.frontier()) {
      CO_ASSIGN_OR_RETURN(frontier_fingerprint_, co_await confirm(*current));
    }
    co_return absl::OkStatus();
  }

  /// Spares the files of one version that stays. Returns whether it is confirmed, and so bounds the
  /// run of versions that any other dead file can be in.
  Task<absl::StatusOr<bool>> spare(std::uint64_t version, std::uint64_t fingerprint) {
    if (bounds_.contains(version)) co_return true;
    CO_ASSIGN_OR_RETURN(const auto manifest, co_await manifests_.at(version));
    if (!manifest) co_return false;
    const core::TableState& state = *manifest->state;
    const auto spare_all = [&] { dead_.spare_files_of(state); };
    co_await round_.host.compute(state.fragments.bytes_beyond({}), spare_all);
    if (state.version().fingerprint == fingerprint) bounds_.insert(version);
    co_return bounds_.contains(version);
  }

  /// Spares what the nearest confirmed version on each side of those that go names, and what any
  /// version in between does.
  Task<absl::Status> spare_neighbours() {
    std::vector<const pb::KeptVersion*> versions;
    for (const pb::KeptVersion& kept : next_.kept()) versions.push_back(&kept);
    CO_ASSIGN_OR_RETURN(const bool is_bounded, co_await spare_after_each_run(versions));
    std::ranges::reverse(versions);
    CO_RETURN_IF_ERROR((co_await spare_after_each_run(versions)).status());
    if (is_bounded) co_return absl::OkStatus();
    CO_ASSIGN_OR_RETURN(const bool is_bound,
                        co_await spare(next_.frontier(), frontier_fingerprint_));
    // Nothing shows which files the later versions need, so all are left to the sweep.
    if (!is_bound) dead_ = {};
    co_return absl::OkStatus();
  }

  /// Goes one way, and returns whether the last run of versions that go has a bound.
  Task<absl::StatusOr<bool>> spare_after_each_run(
      const std::vector<const pb::KeptVersion*>& versions) {
    bool is_bounded = true;
    for (const pb::KeptVersion* kept : versions) {
      if (going_.contains(kept->version())) {
        is_bounded = false;
      } else if (!is_bounded) {
        CO_ASSIGN_OR_RETURN(is_bounded, co_await spare(kept->version(), kept->fingerprint()));
      }
    }
    co_return is_bounded;
  }

  /// Closes the versions to new leases, and returns whether none was pinned just before that.
  Task<absl::StatusOr<bool>> mark() {
    pb::ExpiryState marked = round_.store.state();
    *marked.mutable_survey() = round_.survey;
    marked.mutable_marked()->Assign(going_.begin(), going_.end());
    CO_RETURN_IF_ERROR(co_await round_.store.save(std::move(marked)));
    CO_ASSIGN_OR_RETURN(round_.pins, co_await read_pins(round_.files, round_.host.now()));
    co_return std::ranges::none_of(
        round_.pins.versions, [this](std::uint64_t version) { return going_.contains(version); });
  }

  Task<absl::Status> record_removal() {
    pb::FileList list;
    const auto fill = [&] {
      for (std::string& path : dead_.paths()) list.add_paths(std::move(path));
    };
    co_await round_.host.compute(dead_.size() * sizeof(std::string) * 8, fill);
    pb::Removal& removal = *next_.add_removals();
    removal.mutable_versions()->Assign(going_.begin(), going_.end());
    CO_ASSIGN_OR_RETURN(*removal.mutable_file_list(),
                        co_await round_.store.write_file_list(list, round_.host.random()));
    const std::string blobs = "data files are kept, since blobs may lie in any of them";
    if (has_blob_files_ && std::ranges::count(round_.report.problems, blobs) == 0)
      round_.report.problems.push_back(blobs);
    co_return absl::OkStatus();
  }

  bool is_worth_saving() const {
    const pb::ExpiryState& stored = round_.store.state();
    return !going_.empty() || !stored.marked().empty() || next_.frontier() != stored.frontier() ||
           next_.seen_version() != stored.seen_version() ||
           next_.survey().version() >= stored.survey().version() + kVersionsWorthSaving;
  }

  ExpiryRound& round_;
  ManifestReader manifests_;
  /// Its kept versions include those that go, until the end.
  pb::ExpiryState next_;
  std::uint64_t frontier_fingerprint_ = 0;
  std::set<std::uint64_t> going_;
  /// The confirmed versions whose files have been spared.
  std::set<std::uint64_t> bounds_;
  core::StatePtr last_going_ = std::make_shared<const core::TableState>();
  core::FileSet dead_;
  bool has_blob_files_ = false;
  RoundProgress progress_;
};

}  // namespace

Task<absl::StatusOr<RoundProgress>> condemn_versions(ExpiryRound& round) {
  Condemnation condemnation(round);
  co_return co_await condemnation.run();
}

}  // namespace tiltyard::io
