#include "io/table/verify/index_checks.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/index/system_entries.h"
#include "core/verify/reuse_checks.h"
#include "io/table/reuse_history_file.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

/// Whether the store answered, and the file is missing or of no use.
bool is_gone_or_unusable(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsDataLoss(status) || absl::IsUnimplemented(status);
}

}  // namespace

Task<absl::Status> verify_reuse_records(Files files, core::Naming naming, core::StatePtr state,
                                        core::Findings& findings) {
  const pb::IndexMetadata* entry = core::find_reuse_entry(state->indices);
  if (entry == nullptr) co_return absl::OkStatus();
  std::optional<std::string> external;
  if (const auto path = core::external_history_path(state->header, *entry)) {
    auto bytes = co_await read_reuse_history(files, *path);
    if (!is_gone_or_unusable(bytes.status())) CO_RETURN_IF_ERROR(bytes.status());
    if (bytes.ok()) external = *std::move(bytes);
  }
  // `verify_files` reports a history that is missing or damaged.
  const auto history = core::read_history(*entry, external);
  if (!history.ok()) co_return absl::OkStatus();

  const core::ReuseAudit audit(*state, *history);
  std::map<std::uint64_t, core::IndexList> lists;
  for (const std::uint64_t number : audit.versions_needed()) {
    const auto version = co_await read_version(files, naming, number, state);
    if (is_gone_or_unusable(version.status())) continue;
    CO_RETURN_IF_ERROR(version.status());
    lists[number] = (*version)->state->indices;
  }
  audit.report(lists, findings);
  co_return absl::OkStatus();
}

}  // namespace tiltyard::io
