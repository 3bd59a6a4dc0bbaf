// The manifest builders of tiltyard/indices.h. They run the same steps as the coordinator does, on
// a draft of their own.
#include <optional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "api/indices/conversions.h"
#include "core/base/status.h"
#include "core/change/validate/validate.h"
#include "core/index/write_gate.h"
#include "core/manifest/apply.h"
#include "core/manifest/index_list.h"

namespace tiltyard::indices {
namespace {

/// A transaction that has been checked against the head, and a draft to apply it to.
class ManifestBuild {
 public:
  static absl::StatusOr<ManifestBuild> start(const TableVersion& head, pb::Transaction transaction,
                                             const BuildOptions& options) {
    ASSIGN_OR_RETURN(const core::StatePtr state, state_of(&head));
    core::modernize(transaction);
    RETURN_IF_ERROR(core::validate(transaction, *state));
    return ManifestBuild(state, std::move(transaction), options);
  }

  /// The result points into this object, and so is valid only until that is moved or destroyed.
  core::ApplyContext context() const {
    core::ApplyContext context{.external_file = lookup_in(options_->files),
                               .stable_row_ids = options_->stable_row_ids};
    if (!transaction.has_rewrite()) return context;
    if (const auto& entry = options_->reuse_entry) context.reuse_entry = &*entry;
    if (options_->ordered_survivors) context.ordered_survivors = &survivors_;
    return context;
  }

  absl::StatusOr<TableVersion> finish() const {
    ASSIGN_OR_RETURN(const core::TableState state,
                     core::finish(draft, {options_->timestamp.time_since_epoch(),
                                          options_->transaction_file, transaction.tag()}));
    return version_of(state);
  }

  pb::Transaction transaction;
  core::Draft draft;

 private:
  ManifestBuild(const core::StatePtr& head, pb::Transaction checked, const BuildOptions& options)
      : transaction(std::move(checked)),
        draft(head, absl::StrCat(head->version().fingerprint, "/", transaction.uuid(), "/",
                                 options.timestamp.time_since_epoch().count())),
        options_(&options) {
    if (!options.ordered_survivors) return;
    for (const auto& [id, offsets] : *options.ordered_survivors) {
      if (!offsets.empty()) survivors_.emplace(id, core::Bitmap::of(offsets));
    }
  }

  const BuildOptions* options_;
  core::RowsByFragment survivors_;
};

}  // namespace

absl::StatusOr<PreparedIndices> prepare_indices(const TableVersion& head,
                                                const pb::Transaction& transaction,
                                                const BuildOptions& options) {
  ASSIGN_OR_RETURN(ManifestBuild build, ManifestBuild::start(head, transaction, options));
  core::Draft& draft = build.draft;
  RETURN_IF_ERROR(core::prepare_index_list(draft, build.transaction, build.context()));
  return PreparedIndices{.head = draft.base().version(),
                         .transaction_uuid = transaction.uuid(),
                         .original = head.indices,
                         .prepared = std::move(draft.indices),
                         .warnings = std::move(draft.warnings)};
}

absl::StatusOr<BuiltVersion> build_manifest_prepared(const TableVersion& head,
                                                     const pb::Transaction& transaction,
                                                     const PreparedIndices& prepared,
                                                     const TableVersion* read,
                                                     const BuildOptions& options) {
  if (transaction.has_restore()) return core::invalid("a Restore is for restore_old_manifest");
  ASSIGN_OR_RETURN(ManifestBuild build, ManifestBuild::start(head, transaction, options));
  core::Draft& draft = build.draft;
  if (prepared.head != draft.base().version()) {
    return core::invalid("the indices were prepared for version %d, which is not this head, %d",
                         prepared.head.number, head.manifest.version());
  }
  if (prepared.transaction_uuid != transaction.uuid()) {
    return core::invalid("the indices were prepared for another transaction");
  }
  ASSIGN_OR_RETURN(const core::StatePtr read_state, state_of(read));
  core::ApplyContext context = build.context();
  context.read_state = read_state.get();
  RETURN_IF_ERROR(core::check_write_gate(
      draft.header, draft.indices, build.transaction,
      {.supplied = context.reuse_entry, .keeps_order = context.ordered_survivors != nullptr}));

  draft.indices = prepared.prepared;
  draft.warnings = prepared.warnings;
  RETURN_IF_ERROR(core::apply_prepared(draft, build.transaction, context, prepared.original));

  BuiltVersion built;
  ASSIGN_OR_RETURN(built.version, build.finish());
  built.transaction = std::move(build.transaction);
  built.warnings = std::move(draft.warnings);
  for (core::NewFile& file : draft.new_files) built.new_files[file.path] = std::move(file.bytes);
  return built;
}

absl::StatusOr<BuiltVersion> build_manifest_with_read_version(const TableVersion& head,
                                                              const pb::Transaction& transaction,
                                                              const TableVersion* read,
                                                              const BuildOptions& options) {
  ASSIGN_OR_RETURN(const PreparedIndices prepared, prepare_indices(head, transaction, options));
  return build_manifest_prepared(head, transaction, prepared, read, options);
}

absl::StatusOr<BuiltVersion> build_manifest(const TableVersion& head,
                                            const pb::Transaction& transaction,
                                            const BuildOptions& options) {
  return build_manifest_with_read_version(head, transaction, nullptr, options);
}

absl::StatusOr<TableVersion> restore_old_manifest(const TableVersion& head,
                                                  const TableVersion& target,
                                                  const BuildOptions& options) {
  pb::Transaction restore;
  restore.mutable_restore()->set_version(target.manifest.version());
  ASSIGN_OR_RETURN(ManifestBuild build, ManifestBuild::start(head, std::move(restore), options));
  ASSIGN_OR_RETURN(const core::StatePtr restored, state_of(&target));
  RETURN_IF_ERROR(core::apply(build.draft, build.transaction, {.restored = restored.get()}));
  return build.finish();
}

}  // namespace tiltyard::indices
