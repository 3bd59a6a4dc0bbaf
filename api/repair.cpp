// `plan_repair` and `repair`
#include "tiltyard/repair.h"

#include "core/base/status.h"
#include "core/format/paths.h"
#include "io/async/block_on.h"
#include "io/clock.h"
#include "io/store/storage.h"
#include "io/table/repair/repair.h"

namespace tiltyard {
namespace {

absl::StatusOr<Repair> run_repair(std::string_view location, const TableOptions& options,
                                  bool apply) {
  io::Storage storage(CoordinatorOptions().io_threads);
  ASSIGN_OR_RETURN(const auto store,
                   storage.open(location, {.settings = options.storage,
                                           .sync = options.sync,
                                           .pinned_folder = core::kVersionsFolder,
                                           .refresh_credentials = options.refresh_credentials}));
  io::Entropy& entropy = io::system_entropy();
  const io::RepairSettings settings{
      .apply = apply,
      .seed = absl::StrFormat("%016x%016x", entropy.next(), entropy.next()),
      .timestamp = io::system_clock().wall()};
  auto repair = io::block_on(
      store, [&settings](const io::Files& files) { return io::repair_table(files, settings); });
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
