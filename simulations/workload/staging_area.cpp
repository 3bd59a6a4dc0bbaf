// Jobs that go through a staging area, where each step reads what the ones before it wrote.
#include <algorithm>
#include <memory>
#include <utility>

#include "core/format/deletion_file.h"
#include "core/log/stored_version.h"
#include "core/staging_area/stages.h"
#include "simulations/kernel/violation.h"
#include "simulations/model/rules.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {
namespace {

core::Deletions read_deletion_files(const Disk& disk, const std::vector<Fragment>& fragments) {
  core::Deletions deletions;
  for (const Fragment& fragment : fragments) {
    if (!fragment.has_deletion_file()) continue;
    const std::string& bytes = *disk.find(path_of_deletions(fragment));
    deletions.add(
        core::Deletions::key_of(fragment),
        std::make_shared<core::Bitmap>(core::parse_deletion_file(fragment, bytes).value()));
  }
  return deletions;
}

/// Reads a view as Lance would, and checks that it shows `step` applied to what that saw.
VersionPtr scan_view(Disk& disk, const core::View& view, const Step& step, const std::string& job) {
  for (core::NewFile& file : core::unstored_files(view)) disk.put(file.path, std::move(file.bytes));
  ManifestFile file;
  INVARIANT(file.manifest.ParseFromString(core::serialized_manifest(view)));
  const auto found =
      std::make_shared<const TableVersion>(TableVersion{scan(disk, std::move(file))});
  Contents expected = step.seen->contents;
  apply_step(step, 0, expected);
  const auto same_cells = [](const auto& a, const auto& b) {
    return a.second.cells == b.second.cells;
  };
  require(std::ranges::equal(found->contents.rows, expected.rows, same_cells), "rows",
          "a view of %s has the wrong rows", job);
  return found;
}

}  // namespace

void Stager::chain(const std::vector<Workload>& stages) {
  Disk& disk = workshop_.disk;
  const TableVersion& pinned = *job_.read;
  core::Stages area(
      core::StoredVersion::parse(pinned.number(), *disk.find(pinned.path), {}).value().state,
      job_.name);
  job_.fingerprinted = true;
  for (const Workload& stage : stages) {
    const std::size_t steps_before = job_.steps.size();
    picked_.clear();
    stage(*this);
    if (job_.steps.size() == steps_before) continue;

    Step& step = job_.steps.back();
    const Version savepoint = read_version();
    const auto staged =
        area.add(step.transaction, [&](const auto& /*state*/, const auto& fragments) {
          return read_deletion_files(disk, fragments);
        });
    require(staged.ok(), "needless_refusal", "a stage of %s: %s", job_.name,
            staged.status().ToString());
    std::erase_if(step.fragments, [&](std::uint32_t id) { return !pinned.layout.contains(id); });
    if (random().chance(0.15)) {
      INVARIANT(area.roll_back(savepoint).ok());
      job_.steps.pop_back();
    } else {
      seen_ = scan_view(disk, area.view(), step, job_.name);
    }
  }
  const std::vector<Transaction> transactions = area.transactions();
  for (std::size_t i = 0; i < transactions.size(); ++i) job_.steps[i].transaction = transactions[i];
  job_.staged_changes = area.steps();
}

}  // namespace tiltyard::sim
