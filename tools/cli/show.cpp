// `tiltyard show`
#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "core/base/status.h"
#include "core/format/feature_flags.h"
#include "core/table/old_manifests.h"
#include "core/table/schema.h"
#include "core/table/upkeep_settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/index_summary.h"
#include "tools/cli/row_counts.h"
#include "tools/common/connection.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

/// The text output lists at most this many fragments. The JSON output lists them all.
constexpr std::size_t kFragmentsShown = 20;

std::vector<std::string> file_names_of(const Fragment& fragment) {
  std::vector<std::string> names(fragment.files_size());
  std::ranges::transform(fragment.files(), names.begin(),
                         [](const pb::DataFile& file) { return file.path(); });
  return names;
}

std::map<std::string, std::string> sorted_config(const Snapshot& snapshot) {
  return {snapshot.header().config().begin(), snapshot.header().config().end()};
}

Json snapshot_json(const Snapshot& snapshot, const std::vector<IndexSummary>& indices) {
  const pb::Manifest& header = snapshot.header();
  const core::FieldTree tree(header.fields());
  const auto field_json = [&tree](const pb::Field& field) {
    return Json::object({{"id", field.id()},
                         {"name", tree.path(field.id())},
                         {"type", field.logical_type()},
                         {"nullable", field.nullable()}});
  };
  const auto fragment_json = [&header](const Fragment& fragment) {
    return Json::object({{"id", fragment.id()},
                         {"physical_rows", core::physical_rows_of(fragment, header)},
                         {"deleted_rows", core::deleted_rows_of(fragment)},
                         {"files", Json::array_of(file_names_of(fragment))}});
  };
  const auto index_json = [](const IndexSummary& index) {
    return Json::object({{"name", index.name},
                         {"columns", Json::array_of(index.columns)},
                         {"segments", Json::array_of(index.segments)},
                         {"covered", index.covered ? Json::array_of(*index.covered) : Json()},
                         {"covered_rows", index.covered_rows}});
  };
  return Json::object({{"version", snapshot.version().number},
                       {"rows", known_count(snapshot.row_count())},
                       {"file_version", core::data_format_of(header)},
                       {"stable_row_ids", snapshot.stable_row_ids()},
                       {"config", Json::object_of(sorted_config(snapshot))},
                       {"upkeep", core::upkeep_summary(header)},
                       {"schema", Json::array_of(header.fields(), field_json)},
                       {"fragments", Json::array_of(snapshot.fragments(), fragment_json)},
                       {"indices", Json::array_of(indices, index_json)}});
}

std::string coverage_text(const IndexSummary& index, const Snapshot& snapshot) {
  if (!index.covered) return "its coverage is unknown";
  std::string text = absl::StrFormat("covers %d of %d fragments", index.covered->size(),
                                     snapshot.fragment_count());
  const auto rows = known_count(snapshot.row_count());
  if (!rows || !index.covered_rows) return text;
  // Rounded down, so that 100% means every row.
  return absl::StrFormat("%s, with %d%% of live rows (%d of %d)", text,
                         *rows == 0 ? 100 : *index.covered_rows * 100 / *rows, *index.covered_rows,
                         *rows);
}

void print_snapshot(const Snapshot& snapshot, const std::vector<IndexSummary>& indices) {
  const pb::Manifest& header = snapshot.header();
  print("version %d: %s rows in %d fragments; file version %s%s", snapshot.version().number,
        count_text(known_count(snapshot.row_count())), snapshot.fragment_count(),
        core::data_format_of(header), snapshot.stable_row_ids() ? "; stable row ids" : "");

  print("schema");
  const core::FieldTree tree(header.fields());
  for (const pb::Field& field : header.fields()) {
    print("  %4d  %s: %s%s", field.id(), tree.path(field.id()), field.logical_type(),
          field.nullable() ? "" : ", not null");
  }

  const std::vector<Fragment> fragments = snapshot.fragments();
  const std::size_t shown = std::min(fragments.size(), kFragmentsShown);
  if (shown > 0) print("fragments");
  for (std::size_t i = 0; i < shown; ++i) {
    const auto deleted = core::deleted_rows_of(fragments[i]);
    print("  %4d  %s rows, %s of them deleted, in %s", fragments[i].id(),
          count_text(core::physical_rows_of(fragments[i], header)),
          deleted ? std::to_string(*deleted) : "some",
          absl::StrJoin(file_names_of(fragments[i]), ", "));
  }
  if (shown < fragments.size()) print("  and %d more (see --json)", fragments.size() - shown);

  if (!indices.empty()) print("indices");
  for (const IndexSummary& index : indices) {
    print("  %s on %s: %s", index.name, absl::StrJoin(index.columns, ", "),
          coverage_text(index, snapshot));
  }

  print("upkeep is %s", core::upkeep_summary(header));
  if (!header.config().empty()) print("config");
  for (const auto& [key, value] : sorted_config(snapshot)) print("  %s = %s", key, value);
}

}  // namespace

absl::StatusOr<Exit> run(const ShowCommand& command) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::open_existing(command.table));
  Snapshot snapshot = connection.table.snapshot();
  if (command.version) {
    ASSIGN_OR_RETURN(snapshot, connection.table.snapshot_at(*command.version));
  }
  ASSIGN_OR_RETURN(const auto indices, summarize_indices(command.table, snapshot));
  command.json ? print_json(snapshot_json(snapshot, indices)) : print_snapshot(snapshot, indices);
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
