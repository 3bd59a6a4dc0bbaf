#include "core/index/audit.h"

#include "core/base/status.h"
#include "core/index/create_index.h"
#include "core/index/ledger.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {
namespace {

absl::Status audit_reuse_history(const TableState& state, const Ledger& ledger) {
  if (const Bitmap still_live = ledger.sources() & state.fragments.ids(); !still_live.empty()) {
    return corrupt("the reuse history retires fragments %s, which are live",
                   absl::FormatStreamed(still_live));
  }
  if (!ledger.mentioned().all_below(state.next_fragment_id())) {
    return corrupt("the reuse history names a fragment id that the table has not issued");
  }
  return absl::OkStatus();
}

absl::Status audit_overlaps(const TableState& state, const Ledger& ledger) {
  const Bitmap live = state.fragments.ids();
  for (const auto& segment : state.indices) {
    // A bitmap that does not parse has been reported with its entry.
    const absl::Status status = check_no_overlap(segment, state.indices, ledger, live);
    if (!absl::IsInvalidArgument(status)) continue;
    return corrupt("%s, so queries can find rows twice; build the index again", status.message());
  }
  return absl::OkStatus();
}

absl::Status audit_index_flags(const TableState& state) {
  const std::uint64_t set =
      state.header.reader_feature_flags() & state.header.writer_feature_flags();
  const std::uint64_t missing = index_feature_flags(state.indices) & ~set;
  if (missing == 0) return absl::OkStatus();
  return corrupt("the index list needs feature flags %#x, which are not set", missing);
}

}  // namespace

std::vector<std::string> audit_indices(const TableState& state, const FileLookup& files) {
  std::vector<std::string> problems;
  const auto note = [&](const absl::Status& status) {
    if (!status.ok()) problems.emplace_back(status.message());
  };
  const FieldTree schema(state.header.fields());
  for (const auto& entry : state.indices) {
    note(check_index_entry(entry, schema, state.next_fragment_id()));
  }
  note(check_distinct_entries(state.indices));
  const auto ledger = Ledger::load(state.header, find_reuse_entry(state.indices), files);
  note(ledger.ok() ? audit_reuse_history(state, *ledger) : ledger.status());
  if (ledger.ok()) note(audit_overlaps(state, *ledger));
  note(audit_index_flags(state));
  return problems;
}

}  // namespace tiltyard::core
