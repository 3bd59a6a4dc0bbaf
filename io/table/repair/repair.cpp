#include "io/table/repair/repair.h"

#include <memory>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/log/damage.h"
#include "core/log/lost_uuids.h"
#include "core/repair/marker_version.h"
#include "io/table/repair/survey.h"
#include "io/table/scan_effects.h"

namespace tiltyard::io {
namespace {

constexpr int kRepairAttempts = 4;

File file_of(core::NewFile file) {
  return {std::move(file.path), one_piece(std::move(file.bytes))};
}

std::vector<File> copies_of(const std::vector<core::NewFile>& damaged) {
  std::vector<File> copies;
  copies.reserve(damaged.size());
  for (const auto& [path, bytes] : damaged)
    copies.push_back({core::set_aside_path(path, bytes), one_piece(bytes)});
  return copies;
}

/// Each index comes ahead of its segment, so that readers find both.
absl::StatusOr<std::vector<File>> files_of(std::vector<core::Segment> segments,
                                           const core::ArchiveTuning& tuning) {
  std::vector<File> files;
  for (auto& [name, bytes] : segments) {
    if (name.size >= tuning.small_segment_bytes) {
      ASSIGN_OR_RETURN(const auto frames, core::split_segment(name, bytes));
      ASSIGN_OR_RETURN(std::string index,
                       core::SegmentIndex(name).build(frames, tuning.seek_bytes));
      files.push_back({name.index_path(), one_piece(std::move(index))});
    }
    files.push_back({name.path(), one_piece(std::move(bytes))});
  }
  return files;
}

/// A file that has gone was merged away, or cleaned up, after its successor became durable.
Task<absl::Status> sync_what_is_left(const Files& files, std::vector<std::string> paths) {
  if (paths.empty()) co_return absl::OkStatus();
  const std::vector<absl::Status> statuses = co_await files.sync(std::move(paths));
  for (const absl::Status& status : statuses) {
    if (!status.ok() && !absl::IsNotFound(status)) co_return status;
  }
  co_return absl::OkStatus();
}

/// A name that is taken is left as it is.
Task<absl::Status> create_missing(const Files& files, std::vector<File> wanted) {
  std::vector<std::string> taken;
  for (const File& file : wanted) {
    const absl::Status created = co_await files.create(file);
    if (!created.ok() && !absl::IsAlreadyExists(created)) co_return created;
    if (!created.ok()) taken.push_back(file.path);
  }
  co_return co_await sync_what_is_left(files, std::move(taken));
}

Task<absl::Status> publish_marker(const Files& files, const Survey& survey, std::string uuid,
                                  std::chrono::nanoseconds timestamp) {
  const core::Head& head = survey.head;
  CO_ASSIGN_OR_RETURN(core::MarkerVersion version,
                      core::encode_marker_version(head.state, survey.plan.tip, uuid, timestamp));
  // The head may be a stock writer's, of which nothing is durable yet.
  core::effect::SyncHead sync;
  sync.known.head = head;
  const core::event::HeadSynced synced = co_await perform(files, sync);
  CO_RETURN_IF_ERROR(synced.status);
  const std::vector<File> transaction = {file_of(std::move(version.transaction))};
  CO_RETURN_IF_ERROR(co_await files.write(transaction));
  const File manifest{core::manifest_path(survey.report.new_version, head.naming),
                      std::move(version.manifest)};
  const absl::Status created = co_await files.create(manifest);
  co_return absl::IsAlreadyExists(created) ? absl::AbortedError(created.message()) : created;
}

/// Damaged files go last. Until then they stop whoever might be misled, and they make the next
/// repair do everything again.
Task<absl::Status> carry_out(const Files& files, Survey& survey, const RepairSettings& settings,
                             std::string uuid) {
  core::RepairPlan& plan = survey.plan;
  std::vector<File> first = copies_of(survey.damaged.to_remove);
  if (!plan.lost_uuids.empty()) first.push_back(file_of(core::encode_lost_uuids(plan.lost_uuids)));
  CO_RETURN_IF_ERROR(co_await create_missing(files, first));

  // A power cut must not leave the archive ahead of the table.
  std::vector<std::string> durable_first = survey.relied_on;
  for (const std::uint64_t version : plan.versions)
    durable_first.push_back(core::manifest_path(version, survey.head.naming));
  CO_RETURN_IF_ERROR(co_await sync_what_is_left(files, std::move(durable_first)));
  CO_ASSIGN_OR_RETURN(std::vector<File> sound, files_of(std::move(plan.segments), settings.tuning));
  CO_RETURN_IF_ERROR(co_await create_missing(files, sound));
  if (survey.report.new_version != 0) {
    CO_RETURN_IF_ERROR(co_await publish_marker(files, survey, uuid, settings.timestamp));
  }

  std::vector<std::string> damaged;
  damaged.reserve(survey.damaged.to_remove.size());
  for (const core::NewFile& file : survey.damaged.to_remove) damaged.push_back(file.path);
  if (!damaged.empty()) {
    CO_RETURN_IF_ERROR(co_await files.remove(std::move(damaged)));
  }
  // The segments are written again too. A damaged file may have held one's name, or a coordinator
  // may have merged one into a fork that is now gone.
  for (core::NewFile& file : survey.damaged.replacements) sound.push_back(file_of(std::move(file)));
  CO_RETURN_IF_ERROR(co_await create_missing(files, std::move(sound)));
  // A manifest's copy is what says that its damage has been dealt with.
  co_return co_await create_missing(files, copies_of(survey.damaged.to_copy));
}

Task<absl::StatusOr<Repair>> try_repair(const Files& files, const RepairSettings& settings,
                                        std::string uuid) {
  CO_ASSIGN_OR_RETURN(Survey survey, co_await survey_table(files, settings.tuning, uuid));
  if (settings.apply && !survey.report.damage.empty()) {
    CO_RETURN_IF_ERROR(co_await carry_out(files, survey, settings, uuid));
  }
  co_return std::move(survey.report);
}

}  // namespace

Task<absl::StatusOr<Repair>> repair_table(const Files& files, RepairSettings settings) {
  for (int attempt = 1;; ++attempt) {
    const std::string uuid = core::uuid_from(settings.seed + std::to_string(attempt));
    absl::StatusOr<Repair> repair = co_await try_repair(files, settings, uuid);
    if (!absl::IsAborted(repair.status())) co_return repair;
    if (attempt == kRepairAttempts)
      co_return absl::UnavailableError(
          absl::StrFormat("other writers keep getting in the way: %s", repair.status().message()));
  }
}

}  // namespace tiltyard::io
