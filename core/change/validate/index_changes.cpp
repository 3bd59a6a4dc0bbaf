// The index entries that a CreateIndex or a Rewrite brings.
#include <set>
#include <string>

#include "core/base/status.h"
#include "core/change/validate/operations.h"
#include "core/index/create_index.h"
#include "core/table/schema.h"

namespace tiltyard::core {

absl::Status validate_index_changes(const pb::Transaction& transaction, const TableState& read) {
  const auto& added = transaction.create_index().new_indices();
  for (const auto& entry : added) {
    RETURN_IF_ERROR(
        check_index_entry(entry, FieldTree(read.header.fields()), read.next_fragment_id()));
  }
  RETURN_IF_ERROR(check_distinct_entries({added.begin(), added.end()}));

  std::set<std::string> remapped;
  for (const auto& segment : transaction.rewrite().rewritten_indices()) {
    if (segment.new_id().uuid().size() != 16) {
      return invalid("rewritten_indices: a new_id does not have 16 bytes");
    }
    if (!remapped.insert(segment.old_id().uuid()).second) {
      return invalid("rewritten_indices: an old_id is listed twice");
    }
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
