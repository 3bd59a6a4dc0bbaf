#include "io/table/upkeep/surveyor.h"

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/upkeep/survey.h"
#include "io/table/archive/changes.h"

namespace tiltyard::io {
namespace {

/// Takes in the manifests after `survey.version()`, up to `last`.
Task<absl::Status> survey_manifests(ManifestReader& manifests, std::uint64_t last,
                                    pb::VersionSurvey& survey,
                                    const std::function<bool()>& is_stopping) {
  std::uint64_t seen = survey.version();
  if (seen >= last) co_return absl::OkStatus();
  std::optional<core::ManifestFile> before;
  if (seen > 0) {
    CO_ASSIGN_OR_RETURN(before, co_await manifests.at(seen));
  }
  while (seen < last) {
    if (is_stopping()) co_return core::closing();
    CO_ASSIGN_OR_RETURN(auto manifest, co_await manifests.first_from(seen + 1, last));
    if (!manifest) {
      core::add_anchor(last + 1, survey);
      break;
    }
    const bool is_next = manifest->state->header.version() == seen + 1;
    core::survey_manifest(*manifest, is_next && before ? before->state.get() : nullptr, survey);
    seen = manifest->state->header.version();
    before = std::move(manifest);
  }
  co_return absl::OkStatus();
}

/// Only an operation that folds with others can share a version, so the first speaks for all.
Task<absl::Status> survey_archived_frame(const Files& files, const core::Frame& frame,
                                         pb::VersionSurvey& survey) {
  const auto changes = co_await read_changes(files, frame.records.front());
  const bool is_lost = absl::IsNotFound(changes.status()) || absl::IsDataLoss(changes.status());
  if (!is_lost) CO_RETURN_IF_ERROR(changes.status());
  const bool is_known = changes.ok() && !changes->steps().empty();
  core::survey_frame(
      frame, is_known ? changes->steps(0).transaction() : pb::Transaction::default_instance(),
      survey);
  co_return absl::OkStatus();
}

}  // namespace

void Surveyor::note(const core::Candidate& candidate) {
  if (own_run_start_ == 0 || candidate.base.version() != own_run_.version()) {
    own_run_.Clear();
    own_run_start_ = candidate.head.version();
  }
  core::survey_frame(*candidate.frame, candidate.record.changes.front()->transaction, own_run_);
}

Task<absl::StatusOr<pb::VersionSurvey>> Surveyor::catch_up(
    pb::VersionSurvey& survey, const Files& files, Archive& archive, core::Head head,
    std::function<bool()> is_stopping) const {
  ManifestReader manifests(files, head);
  while (true) {
    if (is_stopping()) co_return core::closing();
    if (own_run_start_ <= survey.version() + 1 && own_run_.version() > survey.version())
      core::extend_survey(own_run_, survey);
    if (survey.version() >= head.version()) co_return survey;

    CO_ASSIGN_OR_RETURN(const auto frames, co_await archive.read(survey.next_offset(), core::kMiB));
    if (frames.empty()) break;
    for (const core::FramePtr& frame : frames) {
      CO_RETURN_IF_ERROR(
          co_await survey_manifests(manifests, frame->version() - 1, survey, is_stopping));
      CO_RETURN_IF_ERROR(co_await survey_archived_frame(files, *frame, survey));
    }
  }
  pb::VersionSurvey whole = survey;
  CO_RETURN_IF_ERROR(co_await survey_manifests(manifests, head.version(), whole, is_stopping));
  co_return whole;
}

}  // namespace tiltyard::io
