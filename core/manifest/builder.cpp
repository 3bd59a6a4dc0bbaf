#include "core/manifest/builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/manifest/apply_change.h"
#include "core/manifest/check_applicable.h"
#include "core/manifest/provisional_ids.h"
#include "core/manifest/row_files.h"

namespace tiltyard::core {
namespace {

/// Applies a group's members, one after another, to a draft of the next version.
class GroupAssembly {
 public:
  GroupAssembly(const Group& group, const BuildInputs& inputs, const LiveFiles& live_files)
      : draft(group.base.state, inputs.seed),
        deletions(inputs.deletions, group.base.version(), hash64(inputs.seed)),
        row_files(group.written),
        inputs_(&inputs),
        live_files_(&live_files) {}

  /// Applies one member. After an error, further members can be added only if `half_applied` is
  /// false.
  absl::Status add(const Accepted& accepted, Outcome& receipt) {
    const auto warnings_before = std::ssize(draft.warnings);
    const NextIds first = next_ids(draft);
    for (ChangePtr step : accepted.steps) {
      if (step->provisional) step = std::make_shared<Change>(with_final_ids(*step, first, draft));
      RETURN_IF_ERROR(check_applicable(*step, draft, deletions));
      ApplyContext context = context_of(*step);
      RETURN_IF_ERROR(attach_files(*step, context));
      RETURN_IF_ERROR(claim_files(*step));
      half_applied = true;
      ASSIGN_OR_RETURN(Change change, apply_change(*step, context, draft, deletions, receipt));
      if (step->row_write) RETURN_IF_ERROR(row_files.add_next(change, applied.size(), draft));
      applied.push_back(std::move(change));
    }
    half_applied = false;
    receipt.warnings.assign(draft.warnings.begin() + warnings_before, draft.warnings.end());
    return absl::OkStatus();
  }

  Draft draft;
  DraftDeletions deletions;
  RowFiles row_files;
  std::vector<Change> applied;
  bool half_applied = false;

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

/// `applied` has the steps of all members, in order.
void report_row_writes(const Group& group, std::span<const Change> applied,
                       std::vector<Reply>& receipts) {
  for (std::size_t i = 0; i < group.accepted.size(); ++i) {
    Outcome& receipt = receipts[i].outcome;
    for (const Change& step : applied.first(group.accepted[i].steps.size())) {
      if (!step.row_report) continue;
      receipt.inserted += step.row_report->inserted();
      receipt.updated += step.row_report->updated();
      receipt.deleted += step.row_report->deleted();
    }
    applied = applied.subspan(group.accepted[i].steps.size());
  }
}

std::vector<Rejection> reject_all(const Group& group, const absl::Status& reason) {
  std::vector<Rejection> rejections;
  rejections.reserve(group.accepted.size());
  for (const auto& accepted : group.accepted) rejections.push_back({accepted.member->id, reason});
  return rejections;
}

}  // namespace

BuildNeeds BuildNeeds::of(const Group& group) {
  BuildNeeds needs;
  Bitmap losing_rows;
  for (const auto& accepted : group.accepted) {
    for (const ChangePtr& step : accepted.steps) {
      for (const auto& [id, offsets] : step->rows) losing_rows.add(id);
      if (step->transaction.has_rewrite()) losing_rows |= step->touched();
      std::ranges::move(external_files(*group.base.state, step->transaction, context_of(*step)),
                        std::back_inserter(needs.files));
    }
  }
  for (const std::uint32_t id : losing_rows.values()) {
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
  if (group.accepted.empty()) return candidate;
  if (absl::Status status = check_writable(group.base.state->header); !status.ok()) {
    return reject_all(group, status);
  }

  GroupAssembly assembly(group, inputs, live_files_);
  std::vector<Rejection> rejections;
  for (const Accepted& accepted : group.accepted) {
    candidate.members.push_back(accepted.member);
    Reply& receipt = candidate.receipts.emplace_back(Reply{accepted.member->id, {}});
    absl::Status status = assembly.add(accepted, receipt.outcome);
    if (status.ok()) continue;
    rejections.push_back({receipt.id, std::move(status)});
    // Go on, to find every bad member in one pass, unless later verdicts could be wrong. That is so
    // if the draft holds part of this member. It is also so if a submission was refused for a
    // conflict: without this member it may be accepted, and change what later members meet.
    // And row writes were resolved on the strength of all that came before them.
    const auto is_conflict = [](const Reply& reply) {
      return reply.outcome.status == Outcome::Status::kConflict;
    };
    if (assembly.half_applied || !group.written.empty() ||
        std::ranges::any_of(group.replies, is_conflict))
      break;
  }
  if (!rejections.empty()) return rejections;

  absl::Status status = std::move(assembly.row_files).write(assembly.applied, assembly.draft);
  if (!status.ok()) return reject_all(group, status);
  report_row_writes(group, assembly.applied, candidate.receipts);
  candidate.deletions = std::move(assembly.deletions).write(assembly.draft);
  status = encode_version(group, std::move(assembly.applied), assembly.draft, inputs.encoding,
                          candidate);
  if (!status.ok()) return reject_all(group, status);
  return candidate;
}

}  // namespace tiltyard::core
