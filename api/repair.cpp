// `plan_repair` and `repair`
#include "tiltyard/repair.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>

#include "api/platform.h"
#include "core/base/status.h"
#include "core/format/paths.h"
#include "io/async/block_on.h"
#include "io/store/location.h"
#include "io/table/repair/repair.h"

namespace tiltyard {
namespace {

absl::StatusOr<Repair> run_repair(std::string_view location, const TableOptions& options,
                                  bool apply) {
  ASSIGN_OR_RETURN(const std::string canonical, io::canonical_location(location));
  ASSIGN_OR_RETURN(const auto platform, api::start_platform({.actor_threads = 1}));
  const absl::Cleanup stop = [&platform] { platform->stop(); };
  ASSIGN_OR_RETURN(
      const auto store,
      platform->open_store(canonical, {.settings = options.storage,
                                       .sync = options.sync,
                                       .pinned_folder = core::kVersionsFolder,
                                       .refresh_credentials = options.refresh_credentials}));
  const io::EventLoopPtr simulated = platform->event_loop();
  const io::RepairSettings settings{
      .apply = apply,
      .seed = absl::BytesToHexString(actors::random_seed(api::thread_entropy())),
      .timestamp = io::clock_of(simulated).wall()};
  auto repair = io::block_on(
      store, [&settings](const io::Files& files) { return io::repair_table(files, settings); },
      simulated);
  RETURN_IF_ERROR(core::about(location, repair.status()));
  return repair;
}

}  // namespace

absl::StatusOr<Repair> plan_repair(std::string_view location, const TableOptions& options) {
  return run_repair(location, options, /*apply=*/false);
}

absl::StatusOr<Repair> repair(std::string_view location, const TableOptions& options) {
  return run_repair(location, options, /*apply=*/true);
}

}  // namespace tiltyard
