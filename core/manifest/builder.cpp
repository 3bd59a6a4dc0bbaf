#include "core/manifest/builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/manifest/fit.h"
#include "core/manifest/fit_checks.h"
#include "core/manifest/provisional_ids.h"

namespace tiltyard::core {
namespace {

/// One attempt at applying a group's members.
class Assembly {
 public:
  Assembly(const Group& group, const BuildInputs& inputs, const LiveFiles& live_files)
      : draft(group.base.state, inputs.seed),
        deletions(inputs.deletions, group.base.version(), hash64(inputs.seed)),
        inputs_(&inputs),
        live_files_(&live_files) {}

  /// After an error, the draft can be used further only if it is not `spoilt`.
  absl::Status add(const Admitted& admitted, Outcome& receipt) {
    const auto warnings_before = std::ssize(draft.warnings);
    const NextIds first = next_ids(draft);
    for (ChangePtr step : admitted.steps) {
      if (step->provisional) step = std::make_shared<Change>(with_final_ids(*step, first, draft));
      RETURN_IF_ERROR(check_fit(*step, draft, deletions));
      ApplyContext context = context_of(*step);
      RETURN_IF_ERROR(attach_files(*step, context));
      RETURN_IF_ERROR(claim_files(*step));
      spoilt = true;
      ASSIGN_OR_RETURN(Change change, apply_change(*step, context, draft, deletions, receipt));
      applied.push_back(std::move(change));
    }
    spoilt = false;
    receipt.warnings.assign(draft.warnings.begin() + warnings_before, draft.warnings.end());
    return absl::OkStatus();
  }

  Draft draft;
  DraftDeletions deletions;
  std::vector<Change> applied;
  bool spoilt = false;

 private:
  absl::Status attach_files(const Change& change, ApplyContext& context) const {
    if (inputs_->files.empty()) return absl::OkStatus();
    for (const std::string& path : external_files(draft.base(), change.transaction, context)) {
      RETURN_IF_ERROR(inputs_->files.at(path).status());
    }
    context.external_file = [this](const std::string& path) -> std::optional<std::string_view> {
      const auto file = inputs_->files.find(path);
      if (file == inputs_->files.end() || !file->second.ok()) return std::nullopt;
      return *file->second;
    };
    return absl::OkStatus();
  }

  absl::Status claim_files(const Change& change) {
    for (auto file = change.files.begin(); file != change.files.end(); ++file) {
      const LiveFiles::Key key = LiveFiles::key_of(*file);
      const bool live = live_files_->contains(key) && !change.transaction.has_overwrite();
      if (!live && claimed_.insert(key).second) continue;
      std::for_each(change.files.begin(), file,
                    [this](auto& mine) { claimed_.erase(LiveFiles::key_of(mine)); });
      return invalid("data/%s is already in the table, or is named twice", file->path());
    }
    return absl::OkStatus();
  }

  const BuildInputs* inputs_;
  const LiveFiles* live_files_;
  absl::flat_hash_set<LiveFiles::Key> claimed_;
};

std::vector<Rejection> reject_all(const Group& group, const absl::Status& reason) {
  std::vector<Rejection> rejections;
  rejections.reserve(group.admitted.size());
  for (const auto& admitted : group.admitted)
    rejections.push_back({admitted.member->ticket, reason});
  return rejections;
}

}  // namespace

BuildNeeds BuildNeeds::of(const Group& group) {
  BuildNeeds needs;
  Bitmap thinned;
  for (const auto& admitted : group.admitted) {
    for (const ChangePtr& step : admitted.steps) {
      for (const auto& [id, offsets] : step->rows) thinned.add(id);
      if (step->transaction.has_rewrite()) thinned |= step->touched();
      std::ranges::move(external_files(*group.base.state, step->transaction, context_of(*step)),
                        std::back_inserter(needs.files));
    }
  }
  for (const std::uint32_t id : thinned.values()) {
    if (auto fragment = group.base.state->fragments.find(id))
      needs.deletions.push_back(*std::move(fragment));
  }
  return needs;
}

std::variant<Candidate, std::vector<Rejection>> Builder::build(const Group& group,
                                                               const BuildInputs& inputs) {
  live_files_.follow(group.base.state->fragments);
  Candidate candidate{.base = group.base,
                      .head = group.base,
                      .replies = group.replies,
                      .judged_on_fresh_head = group.judged_on_fresh_head};
  for (Reply& reply : candidate.replies) {
    std::erase_if(reply.outcome.unused_files, [this](const std::string& path) {
      pb::DataFile file;
      file.set_path(path.substr(path.find('/') + 1));
      return live_files_.contains(LiveFiles::key_of(file));
    });
  }
  if (group.admitted.empty()) return candidate;
  if (absl::Status status = check_writable(group.base.state->header); !status.ok()) {
    return reject_all(group, status);
  }

  Assembly assembly(group, inputs, live_files_);
  std::vector<Rejection> rejections;
  for (const Admitted& admitted : group.admitted) {
    candidate.members.push_back(admitted.member);
    Reply& receipt = candidate.receipts.emplace_back(Reply{admitted.member->ticket, {}});
    absl::Status status = assembly.add(admitted, receipt.outcome);
    if (status.ok()) continue;
    rejections.push_back({receipt.ticket, std::move(status)});
    // Without this member, someone who was refused may get in and change what follows.
    const auto is_conflict = [](const Reply& reply) {
      return reply.outcome.status == Outcome::Status::kConflict;
    };
    if (assembly.spoilt || std::ranges::any_of(group.replies, is_conflict)) break;
  }
  if (!rejections.empty()) return rejections;

  candidate.deletions = std::move(assembly.deletions).write(assembly.draft);
  const absl::Status status = encode_version(group, std::move(assembly.applied), assembly.draft,
                                             inputs.encoding, candidate);
  if (!status.ok()) return reject_all(group, status);
  return candidate;
}

}  // namespace tiltyard::core
