// Carries out the removals that the state of expiry records: first manifests, and later files.

#include <algorithm>
#include <deque>
#include <set>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "core/base/status.h"
#include "core/upkeep/expiry_state.h"
#include "core/upkeep/file_set.h"
#include "core/upkeep/survey.h"
#include "io/table/upkeep/expiry_round.h"
#include "io/table/upkeep/manifest_reader.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kPathsRemovedAtOnce = 1000;
/// One call at a time falls behind busy writers, and more would leave them no thread.
constexpr std::size_t kRemovalsAtOnce = 2;

/// If the hint names a version just below a hole, Lance 13 commits into the hole, and the write is
/// lost. Without a hint it lists the versions.
Task<absl::Status> remove_stale_hint(const Files& files, std::uint64_t barrier) {
  const std::vector<std::string> path = {core::kVersionHintPath};
  const auto hint = co_await files.read(path.front(), Range::from(0, 256));
  if (absl::IsNotFound(hint.status())) co_return absl::OkStatus();
  CO_RETURN_IF_ERROR(hint.status());
  std::string digits = hint->bytes;
  std::erase_if(digits, std::not_fn(absl::ascii_isdigit));
  std::uint64_t version = 0;
  if (!absl::SimpleAtoi(digits, &version) || version < barrier)
    co_return co_await files.remove(path);
  const absl::Status synced = (co_await files.sync(path)).front();
  co_return absl::IsNotFound(synced) ? absl::OkStatus() : synced;
}

Task<absl::Status> spare_head_and_anchors(ExpiryRound& round, core::FileSet& dead) {
  ManifestReader manifests(round.files, round.head);
  core::StatePtr previous = std::make_shared<const core::TableState>();
  const auto spare = [&](core::StatePtr state) -> Task<Nothing> {
    const auto compute = [&] { dead.spare_files_of(*state, *previous); };
    co_await round.host.compute(state->fragments.bytes_beyond(previous->fragments), compute);
    previous = std::move(state);
    co_return Nothing{};
  };
  co_await spare(round.head.state);
  // The oldest version stands in for the anchors that have expired since the files were listed.
  const pb::ExpiryState& stored = round.store.state();
  std::set<std::uint64_t> anchors(round.anchors.begin(), round.anchors.end());
  anchors.insert(stored.kept().empty() ? stored.frontier() : stored.kept(0).version());
  for (const std::uint64_t version : anchors) {
    // If Lance's cleanup has taken an anchor, the next version has whatever it brought back.
    CO_ASSIGN_OR_RETURN(auto manifest, co_await manifests.at(version));
    if (!manifest) {
      CO_ASSIGN_OR_RETURN(manifest, co_await manifests.first_from(version, round.head.version()));
    }
    if (manifest) co_await spare(manifest->state);
  }
  co_return absl::OkStatus();
}

Task<absl::Status> remove_gradually(ExpiryRound& round, std::vector<std::string> paths,
                                    absl::Time until) {
  const core::UpkeepTuning& tuning = round.retention.tuning;
  const absl::Duration step = tuning.least_rest / 4;
  for (std::span<const std::string> rest = paths; !rest.empty();) {
    const absl::Time now = round.host.now();
    const std::int64_t steps_left = round.host.is_awaited() ? 0 : (until - now) / step;
    const std::size_t share = rest.size() / std::max<std::int64_t>(steps_left, 1);
    const auto part = rest.first(std::min(rest.size(), std::max(share, tuning.least_removed)));
    std::vector<std::string> going(part.begin(), part.end());
    CO_RETURN_IF_ERROR(co_await remove_paths(round, std::move(going)));
    rest = rest.subspan(part.size());
    if (rest.empty()) break;
    if (round.host.is_stopping()) co_return core::closing();
    co_await round.host.sleep(
        std::clamp(now + step - round.host.now(), absl::ZeroDuration(), step));
  }
  co_return absl::OkStatus();
}

absl::Time due_time(const pb::Removal& removal, const core::UpkeepSettings& settings) {
  if (!removal.versions().empty()) return absl::InfiniteFuture();
  return absl::FromUnixMillis(removal.versions_removed_at()) + settings.keep_files_for;
}

}  // namespace

Task<absl::Status> remove_paths(ExpiryRound& round, std::vector<std::string> paths) {
  std::vector<std::string> files;
  for (std::string& path : paths) {
    if (!path.ends_with('/')) {
      files.push_back(std::move(path));
      continue;
    }
    path.pop_back();
    CO_RETURN_IF_ERROR(co_await round.files.remove_folder(path));
  }
  std::deque<Pending<absl::Status>> under_way;
  absl::Status status;
  for (std::span<const std::string> rest = files; !rest.empty() && status.ok();) {
    const auto part = rest.first(std::min(rest.size(), kPathsRemovedAtOnce));
    under_way.push_back(round.files.remove({part.begin(), part.end()}));
    rest = rest.subspan(part.size());
    if (under_way.size() < kRemovalsAtOnce) continue;
    status = co_await under_way.front();
    under_way.pop_front();
    if (round.host.is_stopping()) status.Update(core::closing());
  }
  for (const Pending<absl::Status>& removal : under_way) status.Update(co_await removal);
  co_return status;
}

Task<absl::Status> remove_versions(ExpiryRound& round) {
  pb::ExpiryState next = round.store.state();
  std::vector<std::string> paths;
  std::vector<pb::Removal*> begun;
  for (pb::Removal& removal : *next.mutable_removals()) {
    if (removal.versions().empty()) continue;
    for (const std::uint64_t version : removal.versions()) {
      // No lease is given on such a version, but Lance does not ask before it makes a tag.
      if (round.pins.referenced.contains(version)) {
        core::keep_after_all(version, next);
        core::add_anchor(version, round.survey);
      } else {
        paths.push_back(core::manifest_path(version, round.head.naming));
      }
    }
    begun.push_back(&removal);
  }
  if (begun.empty()) co_return absl::OkStatus();

  CO_RETURN_IF_ERROR(co_await remove_stale_hint(round.files, next.survey().barrier()));
  CO_RETURN_IF_ERROR(co_await remove_paths(round, paths));
  round.report.versions_expired += paths.size();
  for (pb::Removal* removal : begun) {
    removal->clear_versions();
    removal->set_versions_removed_at(absl::ToUnixMillis(round.host.now()));
  }
  co_return co_await round.store.save(std::move(next));
}

absl::Time files_due(const pb::ExpiryState& state, const core::UpkeepSettings& settings) {
  return state.removals().empty() ? absl::InfiniteFuture() : due_time(state.removals(0), settings);
}

Task<absl::Status> remove_dead_files(ExpiryRound& round, absl::Time unhurried_until) {
  const core::Retention& retention = round.retention;
  pb::ExpiryState next = round.store.state();
  core::FileSet dead;
  int taken = 0;
  for (const pb::Removal& removal : next.removals()) {
    if (due_time(removal, retention.settings) > retention.now ||
        dead.size() >= retention.tuning.round_files)
      break;
    CO_ASSIGN_OR_RETURN(const pb::FileList list,
                        co_await round.store.read_file_list(removal.file_list()));
    const auto add_all = [&] {
      for (const std::string& path : list.paths()) dead.add(path);
    };
    co_await round.host.compute(list.ByteSizeLong(), add_all);
    ++taken;
  }
  if (taken == 0) co_return absl::OkStatus();

  CO_RETURN_IF_ERROR(co_await spare_head_and_anchors(round, dead));
  // A later state may have passed an anchor's place on to versions that we have not read.
  CO_RETURN_IF_ERROR(co_await round.store.check_is_newest());
  // Others that are due wait for these.
  const bool is_behind = taken < next.removals_size() &&
                         due_time(next.removals(taken), retention.settings) <= retention.now;
  CO_RETURN_IF_ERROR(co_await remove_gradually(round, dead.paths(),
                                               is_behind ? absl::InfinitePast() : unhurried_until));
  round.report.files_removed += dead.size();
  next.mutable_removals()->DeleteSubrange(0, taken);
  co_return co_await round.store.save(std::move(next));
}

}  // namespace tiltyard::io
