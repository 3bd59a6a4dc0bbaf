#include "core/resolve/rebase.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/invariant.h"
#include "core/change/transaction_files.h"
#include "core/resolve/matrix.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kFragmentsNamed = 16;

Outcome conflict_with(const History::Entry& winner, Verdict verdict) {
  const std::string operation(operation_name(winner.change->kind()));
  verdict.fragments.resize(std::min(verdict.fragments.size(), kFragmentsNamed));
  return {.status = Outcome::Status::kConflict,
          .message = absl::StrFormat("version %d (%s) %s", winner.position.version, operation,
                                     verdict.reason),
          .retryable = verdict.ruling == Verdict::Ruling::kRetry,
          .conflict = {.version = winner.position.version,
                       .operation = operation,
                       .fragments = std::move(verdict.fragments),
                       .rows = std::move(verdict.rows)}};
}

/// A change that is copied when it is first altered, as most never are.
class CopyOnWriteChange {
 public:
  explicit CopyOnWriteChange(ChangePtr change) : current_(std::move(change)) {}

  const ChangePtr& current() const { return current_; }
  Change& edit() {
    if (!copy_) current_ = copy_ = std::make_shared<Change>(*current_);
    return *copy_;
  }

 private:
  ChangePtr current_;
  std::shared_ptr<Change> copy_;
};

void shed_deleted_rows(CopyOnWriteChange& mine, const Change& theirs) {
  for (const auto& [id, gone] : theirs.rows) {
    const auto shared = mine.current()->rows.find(id);
    if (shared == mine.current()->rows.end() || !shared->second.intersects(gone)) continue;
    RowsByFragment& rows = mine.edit().rows;
    rows.at(id) -= gone;
    if (rows.at(id).empty()) rows.erase(id);
  }
  for (const std::uint64_t id : theirs.transaction.deletion().deleted_fragment_ids()) {
    if (mine.current()->rows.contains(id)) mine.edit().rows.erase(id);
  }
}

/// Returns whether any row moved.
bool follow_rewrite(CopyOnWriteChange& mine, const Change& rewrite) {
  bool moved = false;
  const auto& groups = rewrite.transaction.rewrite().groups();
  for (int i = 0; i < groups.size(); ++i) {
    for (const auto& source : groups[i].old_fragments()) {
      if (!mine.current()->rows.contains(source.id())) continue;
      // The conflict rules let rows follow a Rewrite only if it is proved where they went.
      INVARIANT(rewrite.row_maps && std::ssize(*rewrite.row_maps) == groups.size());
      Change& change = mine.edit();
      const auto rows = change.rows.extract(source.id());
      change.seen.erase(rows.key());
      for (const auto& [place, offsets] :
           (*rewrite.row_maps)[i].translate(rows.key(), rows.mapped())) {
        const pb::DataFragment& destination = groups[i].new_fragments(static_cast<int>(place));
        change.rows[destination.id()] |= offsets;
        change.seen.try_emplace(destination.id(), destination);
      }
      change.translated = moved = true;
    }
  }
  return moved;
}

/// Adjusts `mine` to a committed change with which it does not conflict. Returns whether it now
/// touches other fragments, in which case other entries of the history may concern it.
bool carry_over(CopyOnWriteChange& mine, const ChangePtr& theirs) {
  const pb::Transaction& transaction = mine.current()->transaction;
  if (transaction.has_create_index()) {
    if (!theirs->transaction.has_append() && !theirs->transaction.has_deletion()) {
      mine.edit().missed.push_back(theirs);
    }
  } else if (theirs->transaction.has_rewrite()) {
    return follow_rewrite(mine, *theirs);
  } else if (transaction.has_deletion() && theirs->transaction.has_deletion()) {
    shed_deleted_rows(mine, *theirs);
  }
  return false;
}

std::optional<Outcome> reused_fragment_id(const Change& change, const History& history,
                                          History::Position since) {
  if (change.transaction.has_overwrite()) return std::nullopt;  // It numbers its fragments anew.
  for (const pb::DataFragment* fragment : new_fragments(change.transaction)) {
    const auto id = static_cast<std::uint32_t>(fragment->id());
    if (id == 0) continue;
    if (const auto use = history.first_use(id, since)) {
      return conflict_with(*use, Verdict::retry(absl::StrFormat("used fragment id %d", id), {id}));
    }
  }
  return std::nullopt;
}

}  // namespace

std::variant<ChangePtr, Outcome> rebase(const ChangePtr& change, const History& history,
                                        const TableState& head) {
  // Over a gap in the history, a conflict would go unnoticed.
  const std::uint64_t read_version = change->transaction.read_version();
  INVARIANT(read_version == 0 || history.reaches(read_version));
  const History::Position since{read_version + 1, 0};
  CopyOnWriteChange mine(change);
  std::vector<History::Entry> missed = history.concerning(*change, since);
  for (std::size_t next = 0; next < missed.size();) {
    const History::Entry theirs = std::move(missed[next++]);
    if (Verdict verdict = judge({*mine.current(), *theirs.change, head}); verdict.refuses()) {
      return conflict_with(theirs, std::move(verdict));
    }
    if (carry_over(mine, theirs.change)) {
      missed =
          history.concerning(*mine.current(), {theirs.position.version, theirs.position.index + 1});
      next = 0;
    }
  }
  if (auto conflict = reused_fragment_id(*change, history, since)) return *std::move(conflict);
  return mine.current();
}

}  // namespace tiltyard::core
