#include "core/staging_area/stages.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/change/diff.h"
#include "core/change/named_files.h"
#include "core/change/transaction_files.h"
#include "core/format/paths.h"
#include "core/resolve/matrix.h"
#include "core/resolve/prepared_commit.h"
#include "core/staging_area/staged_write.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

absl::Status check_stageable(const Transaction& transaction) {
  const pb::Transaction& message = transaction.to_proto();
  if (message.has_overwrite()) return absl::OkStatus();
  if (!message.has_append() && !message.has_deletion() && !message.has_update()) {
    return invalid("%s cannot be staged: only Append, Delete, Update and Overwrite can",
                   std::string(transaction.operation_name()));
  }
  for (const pb::DataFragment* fragment : new_fragments(message)) {
    if (fragment->id() == 0) continue;
    return invalid("a staged fragment is numbered at commit, so its id must be 0, not %d",
                   fragment->id());
  }
  return absl::OkStatus();
}

/// Refuses the last change if an earlier stage has one of its data files, since the view would show
/// those rows twice.
absl::Status check_files_are_new(std::span<const ChangePtr> changes) {
  const std::vector<pb::DataFile>& mine = changes.back()->files;
  for (const ChangePtr& earlier : changes.first(changes.size() - 1)) {
    const auto file = std::ranges::find_first_of(mine, earlier->files, same_data_file);
    if (file != mine.end()) return invalid("data/%s is in an earlier stage", file->path());
  }
  return absl::OkStatus();
}

/// The deletion files that `change` needs. Those that stages made are in the views' memory, and the
/// rest are read from the store.
Deletions gather_deletions(const Change& change, const View& seen, const View& current,
                           const Stages::DeletionReader& read) {
  std::vector<pb::DataFragment> needed = DiffNeeds::of(change).deletions;
  std::erase_if(needed, [&seen](const pb::DataFragment& fragment) {
    return seen.unstored->all().contains(Deletions::key_of(fragment));
  });
  Deletions deletions = needed.empty() ? Deletions() : read(seen.state, needed);
  for (const View* view : {&seen, &current}) {
    for (const auto& [key, offsets] : view->unstored->all()) deletions.add(key, offsets);
  }
  return deletions;
}

/// The paths of the deletion files that the transaction's writer staged. No version will use them,
/// because the builder writes its own.
std::vector<std::string> staged_deletion_paths(const Transaction& transaction,
                                               const Change& change) {
  std::vector<std::string> paths;
  for (const pb::DataFragment& staged : post_images(transaction.to_proto())) {
    if (!staged.has_deletion_file() ||
        Deletions::key_of(staged) == Deletions::key_of(change.seen.at(staged.id()))) {
      continue;
    }
    paths.push_back(deletion_path(change.read_state->header, staged).value());
  }
  return paths;
}

}  // namespace

Stages::Stages(StatePtr pinned, std::string seed)
    : seed_(std::move(seed)), views_{View{.state = std::move(pinned)}} {}

absl::StatusOr<StagedWrite> Stages::add(Transaction transaction, const DeletionReader& read) {
  INVARIANT(transactions_.size() == changes_.size() && views_.size() == changes_.size() + 1);
  if (changes_.size() == kMaxStages) return invalid("an area holds at most %d stages", kMaxStages);
  RETURN_IF_ERROR(check_stageable(transaction));
  ASSIGN_OR_RETURN(const std::size_t depth, depth_of(transaction.read_version()));
  ASSIGN_OR_RETURN(Change change, begin_change(transaction, views_[depth].state));
  const Deletions deletions = gather_deletions(change, views_[depth], view(), read);
  RETURN_IF_ERROR(finish_change(change, transaction.intent(), {.deletions = deletions}));
  RETURN_IF_ERROR(follow_stages(change, depth));

  transactions_.push_back(std::move(transaction));
  changes_.push_back(std::make_shared<const Change>(std::move(change)));
  auto write = apply_last(deletions);
  if (!write.ok()) {
    transactions_.pop_back();
    changes_.pop_back();
  }
  return write;
}

absl::StatusOr<StagedWrite> Stages::apply_last(const Deletions& deletions) {
  RETURN_IF_ERROR(check_atomic(transactions_, changes_));
  RETURN_IF_ERROR(check_files_are_new(changes_));
  const Change& change = *changes_.back();
  const std::string seed = absl::StrFormat("%s/%d", seed_, views_made_++);
  ASSIGN_OR_RETURN(NextView next, next_view(view(), change, pinned(), deletions, seed));

  for (const pb::DataFile& file : change.files) {
    tracked_files_.insert(data_path(next.view.state->header, file).value());
  }
  for (std::string& path : staged_deletion_paths(transactions_.back(), change)) {
    tracked_files_.insert(std::move(path));
  }
  StagedWrite write = staged_write(transactions_.back(), next.applied, *view().state);
  views_.push_back(std::move(next.view));
  return write;
}

absl::Status Stages::follow_stages(Change& change, std::size_t first) const {
  for (std::size_t i = first; i < changes_.size(); ++i) {
    const Change& missed = *changes_[i];
    // If either needs a version of its own, `check_atomic` will refuse the pair as invalid. To
    // report a conflict here would wrongly suggest that staging again could help.
    if (!folds(change) || !folds(missed)) break;
    if (const Verdict verdict = judge({change, missed, *view().state}); verdict.refuses()) {
      return stale("stage %d (%s), which the transaction did not see, %s", i + 1,
                   std::string(operation_name(missed.kind())), verdict.reason);
    }
    for (const auto& [id, gone] : missed.rows) {
      const auto shared = change.rows.find(id);
      if (shared == change.rows.end()) continue;
      shared->second -= gone;
      if (shared->second.empty()) change.rows.erase(shared);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> Stages::depth_of(Version version) const {
  for (std::size_t depth = views_.size(); depth-- > 0;) {
    const TableState& state = *views_[depth].state;
    if (version == state.header.version() || version == state.version()) return depth;
  }
  return invalid("version %d is neither the pinned one, %d, nor a view that the area still has",
                 version.number, pinned().header.version());
}

absl::Status Stages::roll_back(Version savepoint) {
  ASSIGN_OR_RETURN(const std::size_t depth, depth_of(savepoint));
  while (changes_.size() > depth) {
    transactions_.pop_back();
    changes_.pop_back();
    views_.pop_back();
  }
  return absl::OkStatus();
}

std::vector<Transaction> Stages::transactions() const {
  std::vector<Transaction> transactions = transactions_;
  for (Transaction& transaction : transactions) transaction.set_read_version(pinned().version());
  return transactions;
}

std::vector<ChangePtr> Stages::steps() const {
  INVARIANT(transactions_.size() == changes_.size() && views_.size() == changes_.size() + 1);
  const NextIds first{.fragment = pinned().next_fragment_id(),
                      .row = pinned().header.next_row_id()};
  std::vector<ChangePtr> steps;
  steps.reserve(changes_.size());
  for (const ChangePtr& change : changes_) {
    Change step = *change;
    step.transaction.set_read_version(pinned().header.version());
    step.read_state = views_.front().state;
    RowsByFragment& staged_rows = step.provisional.emplace(ProvisionalIds{.first = first}).rows;
    while (!step.rows.empty() && step.rows.rbegin()->first >= first.fragment) {
      staged_rows.insert(step.rows.extract(step.rows.rbegin()->first));
    }
    std::erase_if(step.seen, [&first](const auto& seen) { return seen.first >= first.fragment; });
    steps.push_back(std::make_shared<const Change>(std::move(step)));
  }
  return steps;
}

std::vector<std::string> Stages::unused_files(CommitState commit, const TableState& newest) const {
  std::set<std::string> unused = tracked_files_;
  for (const TableState* state : {&pinned(), &newest}) {
    const absl::StatusOr<NamedFiles> used = files_beyond(*state, {});
    if (!used.ok()) return {};  // Nothing is called unused without proof.
    for (const NamedFile& file : *used) unused.erase(file.path);
  }
  for (std::size_t i = 0; commit == CommitState::kMaybeCommitted && i < changes_.size(); ++i) {
    for (const pb::DataFile& file : changes_[i]->files) {
      unused.erase(data_path(view().state->header, file).value());
    }
  }
  return {unused.begin(), unused.end()};
}

}  // namespace tiltyard::core
