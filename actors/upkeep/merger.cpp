#include "actors/upkeep/merger.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/change/barrier.h"
#include "core/format/feature_flags.h"
#include "io/table/upkeep/leases.h"
#include "io/table/upkeep/merge.h"

namespace tiltyard::actors {
namespace {

/// A thorough merge ends after so many tries that reduce none of the fragments that it began with.
/// Writers could otherwise keep it going for ever.
constexpr int kMaxExtraMerges = 8;
constexpr std::size_t kMaxProblemsReported = 10;

}  // namespace

Merger::Merger(const ActorServices& services, const Environment& environment,
               PipelineClient& pipeline, io::AsyncMutex& turn, Metrics& metrics)
    : services_(services),
      environment_(environment),
      pipeline_(pipeline),
      turn_(turn),
      metrics_(metrics),
      planner_(environment.tuning.upkeep) {}

bool Merger::is_behind(const core::TableState& head) const {
  return mode_ == core::UpkeepMode::kOn && unmergeable_ &&
         head.fragments.size() > *unmergeable_ + environment_.tuning.upkeep.fragment_ceiling;
}

Task<absl::StatusOr<bool>> Merger::follow_head() {
  const core::Head head = pipeline_.head();
  CO_ASSIGN_OR_RETURN(const auto settings, core::UpkeepSettings::of(head.state->header));
  mode_ = settings.mode;
  if (mode_ == core::UpkeepMode::kOff || head.fenced() || !head.state->exists()) co_return false;
  const core::FragmentList known =
      planner_.head() ? planner_.head()->fragments : core::FragmentList();
  const auto follow = [&] { planner_.follow(head.state, mode_); };
  co_await services_.offloader.run(head.state->fragments.bytes_beyond(known), follow);
  co_return true;
}

Task<absl::StatusOr<bool>> Merger::merge_if_due(UpkeepReport& report) {
  CO_ASSIGN_OR_RETURN(const bool may_merge, co_await follow_head());
  if (!may_merge || !planner_.is_due()) co_return false;
  CO_ASSIGN_OR_RETURN(const auto tried, co_await merge(Effort::kRoutine, report));
  co_return tried.has_value();
}

Task<absl::Status> Merger::merge_thoroughly(UpkeepReport& report, const bool& is_stopping) {
  CO_ASSIGN_OR_RETURN(const core::Head head, co_await pipeline_.refresh());
  for (int extra = 0; extra < kMaxExtraMerges;) {
    if (is_stopping) co_return core::closing();
    const std::uint64_t merges = report.merges;
    CO_ASSIGN_OR_RETURN(const auto lowest, co_await merge(Effort::kThorough, report));
    if (!lowest) break;
    extra += report.merges == merges || *lowest >= head.state->next_fragment_id() ? 1 : 0;
  }
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::optional<std::uint32_t>>> Merger::merge(Effort effort,
                                                                 UpkeepReport& report) {
  co_await turn_.lock();
  const absl::StatusOr<std::vector<std::uint32_t>> fragments = co_await plan(effort);
  absl::Status status = fragments.status();
  if (status.ok() && !fragments->empty()) {
    unmergeable_ = planner_.head()->fragments.size() - planner_.backlog();
    status = co_await stage_and_commit(*fragments, report);
    unmergeable_.reset();
  }
  turn_.unlock();
  CO_RETURN_IF_ERROR(status);
  co_return fragments->empty() ? std::nullopt : std::optional(fragments->front());
}

Task<absl::StatusOr<std::vector<std::uint32_t>>> Merger::plan(Effort effort) {
  CO_ASSIGN_OR_RETURN(const bool may_merge, co_await follow_head());
  if (!may_merge) co_return std::vector<std::uint32_t>();
  const core::StatePtr state = planner_.head();
  if (!indexed_in_ || !std::ranges::equal(state->indices, indexed_in_->indices, core::same)) {
    CO_RETURN_IF_ERROR(co_await io::read_indexed_fragments(services_.files, state, indexed_));
  }
  indexed_in_ = state;
  core::MergePlanner::Exclusions exclusions{.indexed = indexed_};
  std::vector<std::uint32_t> fragments = planner_.plan(effort, exclusions);
  if (fragments.empty()) co_return fragments;

  CO_ASSIGN_OR_RETURN(const auto leases, co_await io::list_leases(services_.files));
  for (const core::LeaseFile& lease : leases) {
    if (lease.ends > environment_.wall_time())
      exclusions.held_below = std::max(exclusions.held_below, lease.id.held_below);
  }
  co_return exclusions.held_below == 0 ? fragments : planner_.plan(effort, exclusions);
}

Task<absl::Status> Merger::stage_and_commit(std::vector<std::uint32_t> fragments,
                                            UpkeepReport& report) {
  const core::StatePtr state = planner_.head();
  CO_RETURN_IF_ERROR(core::check_writable(state->header));
  const io::MergeJob job{.state = state,
                         .fragments = fragments,
                         .max_bytes = environment_.tuning.upkeep.merged_bytes,
                         .seed = random_seed(*environment_.entropy)};
  const io::Compute compute = std::bind_front(&Offloader::run, &services_.offloader);
  CO_ASSIGN_OR_RETURN(io::StagedMerge staged,
                      co_await io::stage_merge(services_.files, job, compute));
  for (const auto& [id, reason] : staged.left_out) {
    planner_.set_aside(id);
    if (!reason.ok() && report.problems.size() < kMaxProblemsReported)
      report.problems.push_back(
          absl::StrFormat("fragment %d cannot be merged: %s", id, reason.message()));
  }
  if (!staged.rewrite) {
    // Unless some were just set aside, the next plan would be the same.
    if (staged.left_out.empty()) planner_.set_aside(fragments.front());
    co_return absl::OkStatus();
  }

  const int merged = staged.rewrite->groups(0).old_fragments_size();
  pb::Transaction transaction;
  *transaction.mutable_rewrite() = *std::move(staged.rewrite);
  const Outcome outcome =
      co_await pipeline_.commit(std::move(transaction), state->version(), core::kMergeOfFragments);
  if (outcome.committed()) {
    ++report.merges;
    report.fragments_merged += merged;
    if (!staged.is_full) co_return absl::OkStatus();
    CO_RETURN_IF_ERROR((co_await follow_head()).status());
    for (const std::uint32_t id : outcome.new_fragment_ids) planner_.set_aside(id);
    co_return absl::OkStatus();
  }
  if (outcome.status != Outcome::Status::kUnknown) {
    const std::vector<std::string> unused = {staged.path};
    (co_await services_.files.remove(unused)).IgnoreError();  // Else the sweep finds it.
  }
  if (outcome.status != Outcome::Status::kConflict)
    co_return absl::UnavailableError("a merge did not commit: " + outcome.message);
  metrics_.count(Counter::kMergeLost);
  co_return absl::OkStatus();
}

}  // namespace tiltyard::actors
