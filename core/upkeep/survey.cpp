#include "core/upkeep/survey.h"

#include <algorithm>

#include "core/change/barrier.h"
#include "core/table/upkeep_settings.h"

namespace tiltyard::core {
namespace {

/// An Overwrite is how a table was rolled back before there was a Restore.
bool may_bring_files_back(const pb::Transaction& operation) {
  return operation.has_restore() || operation.has_overwrite() || operation.has_clone() ||
         operation.operation_case() == pb::Transaction::OPERATION_NOT_SET;
}

bool commits_settings(const pb::Transaction& operation) {
  const auto is_setting = [](const auto& entry) { return is_upkeep_key(entry.first); };
  const pb::UpdateConfig& update = operation.update_config();
  return std::ranges::any_of(update.config_updates().update_entries(), is_upkeep_key,
                             &pb::UpdateMap::Entry::key) ||
         std::ranges::any_of(update.upsert_values(), is_setting) ||
         std::ranges::any_of(operation.overwrite().config_upsert_values(), is_setting);
}

bool have_same_settings(const TableState& a, const TableState& b) {
  const auto first = UpkeepSettings::of(a.header);
  const auto second = UpkeepSettings::of(b.header);
  return first.ok() && second.ok() && *first == *second;
}

void survey_operation(std::uint64_t version, const pb::Transaction& operation,
                      pb::VersionSurvey& survey) {
  if (version > 1 && may_bring_files_back(operation)) add_anchor(version, survey);
  if (commits_settings(operation)) survey.set_settings_committed(version);
}

}  // namespace

void survey_frame(const Frame& frame, const pb::Transaction& operation, pb::VersionSurvey& survey) {
  survey_operation(frame.version(), operation, survey);
  if (is_barrier(frame.records.front().properties(), operation)) {
    survey.set_barrier(frame.version());
    survey.set_barrier_offset(frame.first_offset);
  }
  survey.set_version(frame.version());
  survey.set_fingerprint(frame.header().fingerprint());
  survey.set_next_offset(frame.end_offset());
}

void survey_manifest(const ManifestFile& manifest, const TableState* parent,
                     pb::VersionSurvey& survey) {
  const TableState& state = *manifest.state;
  const std::uint64_t version = state.header.version();
  const pb::Transaction& operation =
      manifest.transaction ? *manifest.transaction : pb::Transaction::default_instance();
  survey_operation(version, operation, survey);
  // A missing version may have been a Restore.
  if (parent == nullptr && version > 1) add_anchor(version, survey);
  const bool may_have_changed_settings =
      parent == nullptr ? operation.has_restore() : !have_same_settings(state, *parent);
  if (may_have_changed_settings && (operation.has_restore() || !manifest.transaction))
    survey.set_settings_restored(version);
}

void extend_survey(const pb::VersionSurvey& later, pb::VersionSurvey& survey) {
  for (const std::uint64_t anchor : later.anchors()) {
    if (anchor > survey.version()) add_anchor(anchor, survey);
  }
  if (later.barrier() > survey.barrier()) {
    survey.set_barrier(later.barrier());
    survey.set_barrier_offset(later.barrier_offset());
  }
  survey.set_settings_committed(std::max(survey.settings_committed(), later.settings_committed()));
  survey.set_version(later.version());
  survey.set_fingerprint(later.fingerprint());
  survey.set_next_offset(later.next_offset());
}

void add_anchor(std::uint64_t version, pb::VersionSurvey& survey) {
  auto& anchors = *survey.mutable_anchors();
  if (std::ranges::binary_search(anchors, version)) return;
  anchors.Add(version);
  std::ranges::sort(anchors);
}

bool is_barrier(const ManifestFile& manifest) {
  return !manifest.prefix.empty() && manifest.transaction && manifest.transaction->has_merge() &&
         has_barrier_property(manifest.transaction->transaction_properties());
}

std::optional<std::uint64_t> first_rewritten(const ManifestFile& manifest) {
  if (!manifest.transaction || !manifest.state->stable_row_ids()) return std::nullopt;
  std::optional<std::uint64_t> first;
  const auto take_in = [&first](const auto& group) {
    for (const pb::DataFragment& fragment : group.old_fragments())
      first = std::min(fragment.id(), first.value_or(fragment.id()));
  };
  take_in(manifest.transaction->rewrite());
  std::ranges::for_each(manifest.transaction->rewrite().groups(), take_in);
  return first;
}

bool is_essential(const ManifestFile& manifest) {
  if (!manifest.transaction) return true;
  const pb::Transaction& operation = *manifest.transaction;
  using enum pb::Transaction::OperationCase;
  switch (operation.operation_case()) {
    case kAppend:
    case kDeletion:
    case kRewrite:
    case kReserveFragments:
    case kCreateIndex:
    case kUpdateConfig:
    case kUpdateBases:
    case kUpdateMemWalState:
      return false;
    case kUpdate:
      return operation.update().update_mode() == pb::Update::REWRITE_COLUMNS ||
             !operation.update().fields_modified().empty();
    case kMerge:
      return !is_barrier(manifest);
    default:
      return true;
  }
}

}  // namespace tiltyard::core
