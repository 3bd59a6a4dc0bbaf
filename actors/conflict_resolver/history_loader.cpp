#include "actors/conflict_resolver/history_loader.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "core/log/applied_change.h"
#include "core/resolve/foreign_change.h"
#include "io/table/archive/changes.h"
#include "io/table/reuse_history_file.h"

namespace tiltyard::actors {
namespace {

/// A history that is further behind the head than this is dropped, unless a commit needs it.
constexpr std::uint64_t kVersionsWorthJoining = 8;

/// Whether the file is missing or damaged for good, so that reading it again would not help.
bool is_gone(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsDataLoss(status) || absl::IsInvalidArgument(status) ||
         absl::IsUnimplemented(status) || absl::IsOutOfRange(status);
}

absl::StatusOr<core::History::Record> illegible_or_error(core::History::Record record,
                                                         const absl::Status& status) {
  if (!is_gone(status)) return status;
  record.changes.clear();
  record.legible = false;
  return record;
}

}  // namespace

Task<absl::Status> HistoryLoader::extend(core::History& history, core::Head head,
                                         std::uint64_t lowest) {
  const bool behind = !history.empty() && history.newest().link.version < head.version();
  if (head.version() == 0 || (!behind && history.find(lowest) != nullptr))
    co_return absl::OkStatus();

  Descent descent = descent_from(head);
  descent.window.offer(std::exchange(offered_, {}));
  if (behind) {
    const std::uint64_t newest = history.newest().link.version;
    if (newest < lowest && newest + kVersionsWorthJoining < head.version()) history.truncate({});
    CO_RETURN_IF_ERROR(co_await catch_up(history, descent));
  }

  descent.child.reset();
  if (!history.empty()) descent.child = history.oldest().link;
  while (!descent.ended && descent.next() >= lowest && history.bytes() < core::kMaxHistoryBytes) {
    CO_ASSIGN_OR_RETURN(std::vector<Record> records, co_await descend(descent, lowest));
    for (Record& record : records) history.push_oldest(std::move(record));
  }
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<core::History::Record>>> HistoryLoader::read_before(
    core::Link child, core::Head head, std::uint64_t lowest) {
  Descent descent = descent_from(head);
  descent.child = std::move(child);
  co_return co_await descend(descent, lowest);
}

HistoryLoader::Descent HistoryLoader::descent_from(const core::Head& head) const {
  const std::size_t at_once = tuning_.versions_read_at_once;
  return {.window = io::VersionWindow(files_, head.naming, head.state, {at_once, at_once}),
          .head = head.state};
}

Task<absl::Status> HistoryLoader::catch_up(core::History& history, Descent& descent) {
  if (history.empty()) co_return absl::OkStatus();
  const core::Link end = history.newest().link;
  std::vector<Record> newer;
  while (!descent.ended && descent.next() > end.version) {
    auto records = co_await descend(descent, end.version + 1);
    if (!records.ok()) {
      history.truncate({});
      co_return records.status();
    }
    std::ranges::move(*records, std::back_inserter(newer));
  }
  if (descent.ended || !descent.child->follows(end)) history.truncate({});
  for (Record& record : std::views::reverse(newer)) history.push_newest(std::move(record));
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<core::History::Record>>> HistoryLoader::descend(
    Descent& descent, std::uint64_t lowest) {
  std::vector<Task<absl::StatusOr<Record>>> loads;
  while (descent.next() >= lowest && loads.size() < tuning_.versions_read_at_once) {
    const std::uint64_t number = descent.next();
    const std::optional<core::Link>& child = descent.child;
    if (!child || child->resets_marker || child->inherited_version == number) {
      CO_ASSIGN_OR_RETURN(core::FramePtr frame, co_await frames_(number));
      if (frame) {
        metrics_.count(Counter::kHistoryFromLog);
        descent.child = core::Link::of(*frame);
        loads.push_back(record_of_frame(std::move(frame)));
        continue;
      }
    }
    const auto version = co_await descent.window.get(number, lowest);
    if (!version.ok() && !is_gone(version.status())) co_return version.status();
    descent.ended =
        !version.ok() || !(child ? child->follows((*version)->link())
                                 : (*version)->state->version() == descent.head->version());
    if (descent.ended) break;
    metrics_.count(Counter::kHistoryRead);
    descent.child = (*version)->link();
    loads.push_back((*version)->frame ? record_of_frame((*version)->frame)
                                      : record_of_foreign(*version));
  }

  std::vector<Record> records;
  for (const auto& load : loads) {
    CO_ASSIGN_OR_RETURN(Record record, co_await load);
    records.push_back(std::move(record));
  }
  co_return records;
}

Task<absl::StatusOr<core::History::Record>> HistoryLoader::record_of_frame(
    core::FramePtr frame) const {
  Record record{.link = core::Link::of(*frame), .fingerprint = frame->header().fingerprint()};
  for (const pb::LogRecord& logged : frame->records) {
    const auto applied = co_await io::read_changes(files_, logged);
    if (!applied.ok()) co_return illegible_or_error(std::move(record), applied.status());
    for (const pb::AppliedChange& step : applied->steps()) {
      auto change = core::from_applied(step);
      if (!change.ok()) co_return illegible_or_error(std::move(record), change.status());
      record.add(*std::move(change));
    }
  }
  co_return record;
}

Task<absl::StatusOr<core::History::Record>> HistoryLoader::record_of_foreign(
    core::VersionPtr version) {
  const core::TableState& state = *version->state;
  Record record{.link = version->link(), .fingerprint = state.version().fingerprint};
  if (!version->transaction)
    co_return illegible_or_error(std::move(record), absl::NotFoundError("no transaction"));

  std::vector<io::DeletionCache::Wanted> wanted;
  for (auto& fragment : core::deletions_needed(*version))
    wanted.push_back({version->state, std::move(fragment)});
  const core::Deletions deletions = co_await deletions_.load(std::move(wanted));
  for (const auto& [key, offsets] : deletions.all()) {
    if (!offsets.ok() && !is_gone(offsets.status())) co_return offsets.status();
  }
  core::ForeignContext foreign{.deletions = deletions,
                               .others_keep_row_order = options_.others_keep_row_order};

  absl::StatusOr<std::string> reuse_history;
  const pb::IndexMetadata* entry =
      version->transaction->has_rewrite() ? core::find_reuse_entry(state.indices) : nullptr;
  if (const auto path =
          entry != nullptr ? core::external_history_path(state.header, *entry) : std::nullopt) {
    reuse_history = co_await io::read_reuse_history(files_, *path);
    if (!reuse_history.ok() && !is_gone(reuse_history.status())) co_return reuse_history.status();
    if (reuse_history.ok()) foreign.external_history = *reuse_history;
  }

  auto change = core::foreign_change(*version, foreign);
  if (!change.ok()) co_return illegible_or_error(std::move(record), change.status());
  record.add(*std::move(change));
  co_return record;
}

}  // namespace tiltyard::actors
