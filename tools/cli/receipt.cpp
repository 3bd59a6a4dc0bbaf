#include "tools/cli/receipt.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

Json conflict_json(const Conflict& conflict) {
  const auto pair = [](const RowAddress& row) { return Json::array({row.fragment, row.offset}); };
  return Json::object({{"version", conflict.version},
                       {"operation", conflict.operation},
                       {"fragments", Json::array_of(conflict.fragments)},
                       {"rows", Json::array_of(conflict.rows, pair)}});
}

Json receipt_json(const Outcome& outcome, RowCounts counts) {
  Json::Members members = {{"status", to_string(outcome.status)}, {"uuid", outcome.uuid}};
  const auto add_if = [&members](bool wanted, const char* key, Json value) {
    if (wanted) members.emplace_back(key, std::move(value));
  };
  add_if(outcome.committed(), "version", outcome.version);
  add_if(outcome.committed(), "offset", outcome.offset);
  if (outcome.committed() && counts == RowCounts::kShown) {
    members.insert(members.end(), {{"inserted", outcome.inserted},
                                   {"updated", outcome.updated},
                                   {"deleted", outcome.deleted}});
  }
  add_if(!outcome.committed(), "retryable", outcome.retryable);
  add_if(!outcome.committed(), "message", outcome.message);
  if (outcome.unsupported) members.emplace_back("unsupported", true);
  if (outcome.duplicate) members.emplace_back("duplicate", true);
  if (outcome.crossed_compaction) members.emplace_back("crossed_compaction", true);
  add_if(outcome.reserved.count > 0, "reserved",
         Json::object({{"first", outcome.reserved.first}, {"count", outcome.reserved.count}}));
  add_if(outcome.conflict.version > 0, "conflict", conflict_json(outcome.conflict));
  add_if(!outcome.warnings.empty(), "warnings", Json::array_of(outcome.warnings));
  add_if(!outcome.unused_files.empty(), "unused_files", Json::array_of(outcome.unused_files));
  return Json::object(members);
}

std::string receipt_text(const Outcome& outcome, RowCounts counts) {
  if (!outcome.committed()) {
    return absl::StrFormat("%s%s: %s", to_string(outcome.status),
                           outcome.retryable ? " (retryable)" : "", outcome.message);
  }
  std::string text = absl::StrCat(outcome.duplicate ? "already committed" : "committed",
                                  " in version ", outcome.version, " at offset ", outcome.offset);
  if (counts == RowCounts::kShown) {
    absl::StrAppendFormat(&text, ": %d inserted, %d updated, %d deleted", outcome.inserted,
                          outcome.updated, outcome.deleted);
  }
  if (outcome.crossed_compaction) text += ", across a compaction";
  if (const auto [first, count] = outcome.reserved; count > 0) {
    absl::StrAppend(&text, ", reserving fragment ids ", first, " to ", first + count - 1);
  }
  for (const std::string& warning : outcome.warnings)
    absl::StrAppend(&text, "; warning: ", warning);
  return text;
}

}  // namespace

void print_receipt(const Outcome& outcome, std::string_view subject, bool json, RowCounts counts) {
  if (json) {
    print_json(receipt_json(outcome, counts));
  } else {
    print("%s: %s", subject, receipt_text(outcome, counts));
  }
}

}  // namespace tiltyard::tools
