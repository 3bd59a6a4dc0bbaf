#include "io/table/repair/survey.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>

#include "core/base/status.h"
#include "core/log/change_file.h"
#include "io/table/archive/set_aside.h"
#include "io/table/identity.h"
#include "io/table/repair/examine.h"
#include "io/table/repair/segment_surveyor.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kManifestsSurveyedAtOnce = 32;

/// What follows the format's number in an identity, if that still looks like a uuid.
std::optional<std::string_view> uuid_in_identity(std::string_view bytes) {
  constexpr std::size_t kUuidSize = 36;
  if (bytes.size() < 2 + kUuidSize) return std::nullopt;
  const std::string_view uuid = bytes.substr(2, kUuidSize);
  const auto fits = [](unsigned char c) { return c == '-' || absl::ascii_isxdigit(c); };
  return std::ranges::all_of(uuid, fits) ? std::optional(uuid) : std::nullopt;
}

class Surveyor {
 public:
  Surveyor(const Files& files, const core::ArchiveTuning& tuning, std::string fresh_uuid)
      : files_(&files),
        tuning_(tuning),
        fresh_uuid_(std::move(fresh_uuid)),
        segments_(files, tuning, damage_) {}

  Task<absl::StatusOr<Survey>> run() {
    CO_RETURN_IF_ERROR(co_await survey_identity());
    // The archive is read first, so that it cannot seem to be ahead of the table.
    CO_RETURN_IF_ERROR(co_await segments_.read_all());
    CO_ASSIGN_OR_RETURN(latest_, co_await list_versions(*files_));
    if (latest_.version == 0) co_return absl::NotFoundError("there is no table");
    survey_.head.naming = latest_.naming;
    CO_RETURN_IF_ERROR(co_await segments_.compare_with_table(latest_));
    CO_RETURN_IF_ERROR(co_await segments_.condemn_forks());
    CO_ASSIGN_OR_RETURN(std::vector<core::Segment> covered, co_await segments_.read_covered());
    core::RepairPlanner planner(segments_.archive());
    CO_RETURN_IF_ERROR(co_await survey_manifests(planner));
    CO_ASSIGN_OR_RETURN(survey_.plan, planner.plan(tuning_, fresh_uuid_));
    std::ranges::move(covered, std::back_inserter(survey_.plan.segments));
    survey_.report.forgotten = survey_.plan.losses;
    CO_RETURN_IF_ERROR(co_await survey_change_files());
    conclude();
    co_return std::move(survey_);
  }

 private:
  Task<absl::Status> survey_identity() {
    const FileCheck check = [](std::string_view bytes) {
      const bool whole = bytes.ends_with('\n') && bytes.size() <= 4096;
      return whole ? absl::OkStatus() : core::corrupt("it is not one whole line");
    };
    auto file = co_await examine(*files_, kIdentityPath, check);
    if (absl::IsNotFound(file.status())) co_return absl::OkStatus();
    if (!file.ok() || file->fault.ok()) co_return file.status();
    // Coordinators that are running would take any other identity for another table.
    const std::string uuid(uuid_in_identity(file->bytes).value_or(fresh_uuid_));
    damage_.replacements.push_back({kIdentityPath, "1 " + uuid + "\n"});
    co_return damage_.condemn(kIdentityPath, *std::move(file));
  }

  Task<absl::Status> survey_manifests(core::RepairPlanner& planner) {
    const Listing listing{.folder = core::kVersionsFolder};
    CO_ASSIGN_OR_RETURN(const auto entries, co_await files_->list(listing));
    std::set<std::uint64_t, std::greater<>> numbers = {latest_.version};
    for (const Entry& entry : entries) {
      const auto name = core::parse_manifest_name(entry.name);
      if (name && name->version < latest_.version) numbers.insert(name->version);
    }

    VersionWindow window(*files_, latest_.naming, survey_.head.state,
                         {1, kManifestsSurveyedAtOnce});
    for (const std::uint64_t number : numbers) {
      const bool is_head = number == latest_.version;
      const auto version = co_await window.get(number, *numbers.rbegin());
      absl::Status status = version.status();
      if (version.ok()) {
        if (is_head) survey_.head.state = (*version)->state;
        if (is_head && (*version)->frame)
          status = co_await confirm_head(*files_, latest_.naming, **version);
        planner.add_version(*version);
      } else if (absl::IsDataLoss(status)) {
        status = co_await survey_damaged_manifest(number, is_head, planner);
      }
      if (is_head && absl::IsNotFound(status)) co_return absl::AbortedError(status.message());
      if (!status.ok() && (is_head || !is_beyond_reading(status))) co_return status;
    }
    co_return absl::OkStatus();
  }

  /// DataLoss if the damage is in the part that is Lance's.
  Task<absl::Status> survey_damaged_manifest(std::uint64_t number, bool is_head,
                                             core::RepairPlanner& planner) {
    const std::string path = core::manifest_path(number, survey_.head.naming);
    const FileCheck check = [number](std::string_view bytes) {
      return core::StoredVersion::parse(number, bytes, {}).status();
    };
    CO_ASSIGN_OR_RETURN(Examined manifest, co_await examine(*files_, path, check));
    if (manifest.fault.ok()) co_return absl::AbortedError(path + " has changed");
    const auto file = core::parse_manifest_file(manifest.bytes);
    if (!file.ok() || file->state->header.version() != number) {
      co_return core::corrupt(
          "%s: %s. That part is Lance's, which a repair leaves alone: restore the file from a "
          "backup, or move it out of %s/ to go back one version",
          path, manifest.fault.message(), core::kVersionsFolder);
    }

    const core::ManifestLog log = core::ManifestLog::of(*file);
    CO_ASSIGN_OR_RETURN(const bool was_set_aside, co_await is_set_aside(*files_, path));
    const bool is_news = is_head || !was_set_aside;
    if (is_head) survey_.head.state = file->state;
    planner.add_damaged_version(*file, log, is_news);
    if (!is_news) co_return absl::OkStatus();
    damage_.report(path, log.fault);
    co_return damage_.copy_only(path, std::move(manifest.bytes));
  }

  Task<absl::Status> survey_change_files() {
    for (const auto& named : survey_.plan.change_files) {
      const std::string& path = named.first;
      CO_RETURN_IF_ERROR(core::check_change_path(path));
      const FileCheck check = [&path](std::string_view bytes) {
        const bool sound = core::parse_change_file(path, bytes).ok();
        return sound ? absl::OkStatus() : core::corrupt("it fails its checksum");
      };
      auto file = co_await examine(*files_, path, check);
      if (absl::IsNotFound(file.status())) {
        CO_ASSIGN_OR_RETURN(const bool was_set_aside, co_await is_set_aside(*files_, path));
        if (was_set_aside) continue;
        file = Examined{.fault = core::corrupt("it is missing")};
      }
      CO_RETURN_IF_ERROR(file.status());
      if (file->fault.ok()) continue;
      CO_RETURN_IF_ERROR(damage_.condemn(path, *std::move(file)));
      const auto [offset, version] = named.second;
      survey_.report.forgotten.push_back(
          {offset, offset + 1, version, version, Repair::Loss::Resubmission::kDuplicate});
    }
    co_return absl::OkStatus();
  }

  void conclude() {
    core::RepairPlan& plan = survey_.plan;
    if (plan.head_contradicts_log || segments_.marker_is_lost()) {
      plan.needs_version = true;
      damage_.report(core::manifest_path(survey_.head.version(), survey_.head.naming),
                     core::corrupt("its marker contradicts the log"));
    }
    for (const OffsetRange offsets : plan.refilled) {
      damage_.report(core::kLogFolder,
                     core::corrupt("it lacks offsets %d to %d, which manifests still hold",
                                   offsets.first, offsets.end - 1));
    }
    std::ranges::copy(segments_.rescued_uuids(), std::back_inserter(plan.lost_uuids));
    for (const auto& segment : segments_.archive().sound)
      survey_.relied_on.push_back(segment.first.path());
    std::ranges::sort(survey_.report.forgotten, {}, &Repair::Loss::first_offset);
    survey_.report.damage = damage_.reported;
    if (plan.needs_version && !survey_.report.damage.empty())
      survey_.report.new_version = survey_.head.version() + 1;
  }

  const Files* files_;
  core::ArchiveTuning tuning_;
  std::string fresh_uuid_;
  core::VersionListing latest_;
  Survey survey_;
  DamagedFiles& damage_ = survey_.damaged;
  SegmentSurveyor segments_;
};

}  // namespace

Task<absl::StatusOr<Survey>> survey_table(const Files& files, core::ArchiveTuning tuning,
                                          std::string fresh_uuid) {
  Surveyor surveyor(files, tuning, std::move(fresh_uuid));
  co_return co_await surveyor.run();
}

}  // namespace tiltyard::io
