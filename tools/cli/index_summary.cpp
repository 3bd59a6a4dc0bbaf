#include "tools/cli/index_summary.h"

#include <string_view>
#include <utility>

#include <absl/strings/match.h>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/coverage.h"
#include "core/index/system_entries.h"
#include "core/table/old_manifests.h"
#include "io/store/storage.h"
#include "tools/common/stored_file.h"

namespace tiltyard::tools {
namespace {

absl::StatusOr<core::Ledger> read_reuse_ledger(const TableArguments& table,
                                               const Snapshot& snapshot) {
  const pb::IndexMetadata* entry = core::find_reuse_entry(snapshot.indices());
  std::optional<std::string> path;
  if (entry != nullptr) path = core::external_history_path(snapshot.header(), *entry);
  if (!path) return core::Ledger::load(snapshot.header(), entry, {});

  ASSIGN_OR_RETURN(const std::string root, io::canonical_location(table.location));
  const bool under_a_base = path->starts_with('/') || absl::StrContains(*path, "://");
  ASSIGN_OR_RETURN(const std::string history,
                   read_stored_file(under_a_base ? *path : root + "/" + *path, table.storage));
  return core::Ledger::load(snapshot.header(), entry, [&history](const std::string& /*path*/) {
    return std::optional<std::string_view>(history);
  });
}

}  // namespace

absl::StatusOr<std::vector<IndexSummary>> summarize_indices(const TableArguments& table,
                                                            const Snapshot& snapshot) {
  ASSIGN_OR_RETURN(const core::Ledger ledger, read_reuse_ledger(table, snapshot));
  ASSIGN_OR_RETURN(const auto coverages, core::effective_coverage(snapshot.indices(), ledger));
  const core::FieldTree schema(snapshot.header().fields());

  std::vector<IndexSummary> summaries;
  for (const auto& [name, coverage] : coverages) {
    IndexSummary& summary = summaries.emplace_back(IndexSummary{.name = name});
    for (const pb::IndexMetadata& segment : snapshot.indices()) {
      if (segment.name() != name) continue;
      summary.segments.push_back(core::uuid_text(segment.uuid().uuid()));
      if (summary.segments.size() > 1) continue;
      for (const std::int32_t field : segment.fields())
        summary.columns.push_back(schema.path(field));
    }
    if (!coverage || !core::has_reliable_bitmaps(snapshot.header())) continue;
    summary.covered_rows = 0;
    std::vector<std::uint32_t>& covered = summary.covered.emplace();
    for (const std::uint32_t id : coverage->values()) {
      const auto fragment = snapshot.fragment(id);
      if (!fragment) continue;
      covered.push_back(id);
      const auto rows = core::live_rows_of(*fragment, snapshot.header());
      if (!rows) summary.covered_rows.reset();
      if (summary.covered_rows) *summary.covered_rows += *rows;
    }
  }
  return summaries;
}

}  // namespace tiltyard::tools
