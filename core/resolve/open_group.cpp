#include "core/resolve/open_group.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/index/system_entries.h"
#include "core/resolve/rebase.h"

namespace tiltyard::core {
namespace {

Outcome repeat_receipt(const Receipt& first, const PreparedCommit& member) {
  Outcome outcome = first.outcome;
  // A job that is run again under its key has written new files, and wants its first receipt.
  if (!member.digest.matches(first.digest) && !member.has_key) {
    outcome.status = Outcome::Status::kInvalid;
    outcome.message =
        absl::StrFormat("uuid %s was committed as version %d, offset %d, with other content",
                        member.uuid, outcome.version, outcome.offset);
  }
  outcome.duplicate = outcome.committed();
  return outcome;
}

/// A version has only one tag and one epoch, and one Lance transaction must describe all of it.
bool shares_versions(const PreparedCommit& member) {
  return member.tag.empty() && !member.take_over &&
         std::ranges::all_of(member.steps, [](const ChangePtr& step) { return folds(*step); });
}

}  // namespace

OpenGroup::Place OpenGroup::offer(const Waiting& waiting) {
  const PreparedCommit& member = *waiting.member;
  // Replies that were judged on a fresh head get a group of their own, which needs no put. Beside
  // members they would be judged again after each lost race, and on a busy table might never go.
  const bool replies_ready = group_.judged_on_fresh_head && !group_.replies.empty();
  if (replies_ready && !waiting.saw_fresh_head) return Place::kNextGroup;

  std::optional<Outcome> reply = screen(waiting);
  if (!reply) {
    if (replies_ready || !has_room_for(member)) return Place::kNextGroup;
    if (rows_.has_staged_fragments() && member.looks_up_keys()) return Place::kPassedOver;
    reply = check_expected_version(member);
    if (!reply) reply = accept(waiting.member);
    if (reply) reply->unused_files = unused_files(member);
  }
  group_.judged_on_fresh_head = group_.judged_on_fresh_head && waiting.saw_fresh_head && reply;
  if (!reply) return Place::kAccepted;
  group_.replies.push_back({member.id, *std::move(reply)});
  return Place::kReplied;
}

Group OpenGroup::close() && {
  group_.written = std::move(rows_).finish();
  return std::move(group_);
}

std::optional<Outcome> OpenGroup::screen(const Waiting& waiting) const {
  const PreparedCommit& member = *waiting.member;
  if (waiting.archived) return repeat_receipt(*waiting.archived, member);
  if (const auto first = log_->recent.find(member.uuid)) return repeat_receipt(*first, member);
  if (member.take_over) {
    if (group_.base.version() == 0) return refusal(incompatible("there is no table to take over"));
    return waiting.rejection.ok() ? std::nullopt : std::optional(refusal(waiting.rejection));
  }

  if (auto unknown = check_not_forgotten(member)) return unknown;
  if (group_.base.fenced()) {
    Outcome fenced = failure(absl::StrFormat("fenced: another coordinator took over, with epoch %d",
                                             group_.base.tip.epoch()));
    fenced.retryable = false;
    return fenced;
  }
  for (const Version& read : member.reads) {
    if (auto conflict = check_read(read)) return conflict;
  }
  for (const Version& known : member.known_versions) {
    if (auto conflict = check_same_table(known)) return conflict;
  }
  for (const Version& read : member.checked_against) {
    // Cleanup has removed the version, and a stray has taken its name.
    if (read.number != 0 && read.fingerprint != history_->find(read.number)->fingerprint) {
      return refusal(too_old(read.number));
    }
  }
  if (!member.fault.ok()) return refusal(member.fault);
  if (waiting.rejection.ok()) return std::nullopt;
  Outcome rejected = refusal(waiting.rejection);
  if (rejected.status == Outcome::Status::kConflict) rejected.unused_files = unused_files(member);
  return rejected;
}

std::optional<Outcome> OpenGroup::check_not_forgotten(const PreparedCommit& member) const {
  for (const auto* versions : {&member.reads, &member.known_versions}) {
    for (const Version& read : *versions) {
      if (read.number >= log_->forgotten_through) continue;
      Outcome unknown = doubt(
          absl::StrFormat("the log of version %d is lost, to cleanup, damage or keep_log_for, "
                          "so this transaction, staged on version %d, may have committed",
                          log_->forgotten_through, read.number));
      unknown.retryable = false;
      return unknown;
    }
  }
  return std::nullopt;
}

std::optional<Outcome> OpenGroup::check_same_table(Version known) const {
  const std::uint64_t head = group_.base.version();
  if (known.number > head) {
    return refusal(
        incompatible("read_version %d is past the table's latest version, %d", known.number, head));
  }
  const History::Record* record = known.number == 0 ? nullptr : history_->find(known.number);
  if (record != nullptr && known.fingerprint != 0 && known.fingerprint != record->fingerprint)
    return refusal(incompatible("read_version %d is of another table at this path", known.number));
  return std::nullopt;
}

std::optional<Outcome> OpenGroup::check_read(Version read) const {
  if (auto conflict = check_same_table(read)) return conflict;
  if (read.number != 0 && !history_->reaches(read.number)) return refusal(too_old(read.number));
  return std::nullopt;
}

bool OpenGroup::has_room_for(const PreparedCommit& member) const {
  if (group_.accepted.empty()) return true;
  // The first member makes the table.
  if (!group_.base.state->exists()) return false;
  // A commit that expects the version which this group is making can succeed only in the next.
  if (member.expect_version == group_.base.version() + 1) return false;
  const PreparedCommit& first = *group_.accepted.front().member;
  if (group_.accepted.size() >= limits_.members ||
      bytes_ + rows_.repeated_bytes() + member.bytes > limits_.bytes || !shares_versions(first) ||
      !shares_versions(member)) {
    return false;
  }
  // Lance judges a MemWAL's progress differently against each kind, so a mixture would mislead it.
  return !has_mem_wal(group_.base.state->indices) ||
         std::ranges::all_of(member.steps, [&](const ChangePtr& step) {
           return step->kind() == first.steps.front()->kind();
         });
}

std::optional<Outcome> OpenGroup::check_expected_version(const PreparedCommit& member) const {
  const std::uint64_t actual = group_.base.version() + (group_.accepted.empty() ? 0 : 1);
  const bool creates = !member.reads.empty() && member.reads.front().number == 0;
  if (creates && actual != 0) {
    Outcome exists = refusal(stale("the table already exists, at version %d", actual));
    exists.conflict.version = actual;
    return exists;
  }
  if (!member.expect_version || (member.expect_version == actual && group_.accepted.empty())) {
    return std::nullopt;
  }
  Outcome mismatch = refusal(
      stale("expected version %d, but the table is at version %d", *member.expect_version, actual));
  mismatch.conflict = {.version = actual, .expected_version = member.expect_version};
  return mismatch;
}

std::optional<Outcome> OpenGroup::accept(const PreparedCommitPtr& member) {
  const std::uint64_t version = group_.base.version() + 1;
  if (history_->find(version) == nullptr) history_->push_newest({.link = {.version = version}});
  const History::Position start{version,
                                static_cast<std::uint32_t>(history_->newest().changes.size())};

  Accepted accepted{.member = member};
  rows_.begin_member();
  for (const ChangePtr& step : member->steps) {
    auto rebased = member->take_over ? step : resolve(step);
    if (auto* conflict = std::get_if<Outcome>(&rebased)) {
      history_->truncate(start);
      rows_.undo_member();
      if (accepted.steps.empty() || conflict->conflict.version != version || start.index > 0) {
        return std::move(*conflict);
      }
      return refusal(invalid("transactions of one atomic commit clash: %s", conflict->message));
    }
    accepted.steps.push_back(std::get<ChangePtr>(rebased));
    if (!step->provisional) history_->add(accepted.steps.back());
  }
  // A staging area's steps were judged against one another when they were staged.
  for (const ChangePtr& step : accepted.steps) {
    if (step->provisional) history_->add(step);
  }
  bytes_ += member->bytes;
  group_.accepted.push_back(std::move(accepted));
  return std::nullopt;
}

std::variant<ChangePtr, Outcome> OpenGroup::resolve(const ChangePtr& step) {
  if (step->row_write) {
    absl::StatusOr<ChangePtr> applied = rows_.add_row_write(*step);
    if (!applied.ok()) return refusal(applied.status());
    return *std::move(applied);
  }
  auto rebased = rebase(step, *history_, *group_.base.state);
  if (const auto* change = std::get_if<ChangePtr>(&rebased)) rows_.add_staged(*change);
  return rebased;
}

std::vector<std::string> OpenGroup::unused_files(const PreparedCommit& member) const {
  const Change& change = *member.steps.front();
  if (!change.transaction.has_rewrite()) return {};
  std::set<std::string> paths;
  for (const auto& file : change.files) {
    if (!file.has_base_id()) paths.insert("data/" + file.path());
  }
  // The same files may have been committed under another uuid.
  for (const auto& entry :
       history_->concerning(change, {change.transaction.read_version() + 1, 0})) {
    for_each_data_file(entry.change->transaction,
                       [&](const pb::DataFile& file) { paths.erase("data/" + file.path()); });
  }
  return {paths.begin(), paths.end()};
}

}  // namespace tiltyard::core
