// `tiltyard log`
#include <chrono>
#include <utility>
#include <variant>

#include "core/base/status.h"
#include "tiltyard/commit_log.h"
#include "tools/cli/commands.h"
#include "tools/common/connection.h"
#include "tools/common/stored_file.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

/// The counts of all the entry's row writes, if it has any.
std::optional<AppliedRowWrite> row_totals(const LogEntry& entry) {
  std::optional<AppliedRowWrite> totals;
  for (const AppliedStep& step : entry.steps) {
    if (!step.row_write) continue;
    if (!totals) totals.emplace();
    totals->inserted += step.row_write->inserted;
    totals->updated += step.row_write->updated;
    totals->deleted += step.row_write->deleted;
  }
  return totals;
}

/// Prints one line on the standard output for each transaction. Other events go to the standard
/// error, so that a script can count or parse the lines.
struct FeedPrinter {
  void operator()(const LogEntry& entry) const {
    const std::optional<AppliedRowWrite> rows = row_totals(entry);
    if (!json) {
      print("offset %d  epoch %d  version %d  %s  %s%s", entry.offset, entry.epoch, entry.version,
            entry.uuid, entry.operation,
            rows ? absl::StrFormat("  %d inserted, %d updated, %d deleted", rows->inserted,
                                   rows->updated, rows->deleted)
                 : "");
      return;
    }
    Json::Members members = {
        {"offset", entry.offset},       {"epoch", entry.epoch},
        {"version", entry.version},     {"uuid", entry.uuid},
        {"operation", entry.operation}, {"properties", Json::object_of(entry.properties)}};
    if (rows) {
      members.insert(
          members.end(),
          {{"inserted", rows->inserted}, {"updated", rows->updated}, {"deleted", rows->deleted}});
    }
    print_json(Json::object(members));
  }

  void operator()(const LogGap& gap) const {
    flush_output();
    print_error(
        absl::StrFormat("gap: offsets %d to %d are lost, to cleanup, damage or keep_log_for",
                        gap.first_offset, gap.end_offset - 1));
  }

  void operator()(const ForeignVersions& versions) const {
    flush_output();
    print_error(
        absl::StrFormat("versions %d to %d are another writer's", versions.first, versions.last));
  }

  bool json;
};

absl::Status print_feed(const LogCommand& command) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::open_existing(command.table));
  Feed feed = connection.table.feed(command.from);
  const Duration max_wait = command.follow ? std::chrono::seconds(1) : Duration::zero();
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<FeedEvent> event, feed.next(max_wait));
    if (event) std::visit(FeedPrinter{command.json}, *event);
    if (command.follow ? !flush_output() : !event) return absl::OkStatus();
  }
}

absl::Status print_frames(std::string_view segment, bool json) {
  ASSIGN_OR_RETURN(SegmentReader reader, SegmentReader::open(segment));
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<StoredCommit> frame, reader.next());
    if (!frame) break;
    if (json) {
      print_json(Json::object({{"min_tx_offset", frame->min_tx_offset},
                               {"epoch", frame->epoch},
                               {"n", frame->n},
                               {"len", frame->records.size()},
                               {"checksum", frame->checksum}}));
    } else {
      print("min_tx_offset %d  epoch %d  n %d  len %d  checksum %d", frame->min_tx_offset,
            frame->epoch, frame->n, frame->records.size(), frame->checksum);
    }
  }
  if (const std::optional<TornTail>& tail = reader.torn_tail()) {
    flush_output();
    print_error(absl::StrFormat("torn tail: the %d bytes from byte %d are no whole frame",
                                tail->size, tail->position));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Exit> run(const LogCommand& command) {
  if (command.frames) {
    ASSIGN_OR_RETURN(const std::string segment,
                     read_stored_file(command.table.location, command.table.storage));
    RETURN_IF_ERROR(core::about(command.table.location, print_frames(segment, command.json)));
  } else {
    RETURN_IF_ERROR(print_feed(command));
  }
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
