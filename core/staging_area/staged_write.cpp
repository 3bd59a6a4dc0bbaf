#include "core/staging_area/staged_write.h"

#include <algorithm>
#include <ostream>
#include <utility>

#include <absl/strings/str_join.h>

#include "core/base/bytes.h"
#include "core/change/change.h"
#include "core/change/transaction_files.h"

namespace tiltyard {

StagedWrite core::staged_write(Transaction transaction, const pb::Transaction& applied,
                               const TableState& before) {
  const auto& changed = post_images(applied);
  const Bitmap removed =
      applied.has_overwrite() ? before.fragments.ids() : Change{.transaction = applied}.emptied();
  const std::vector<std::uint32_t> removed_ids = removed.values();
  StagedWrite write{.transaction = std::move(transaction),
                    .new_fragments = {changed.begin(), changed.end()},
                    .removed_fragment_ids = {removed_ids.begin(), removed_ids.end()}};
  for (const Fragment* added : new_fragments(applied)) write.new_fragments.push_back(*added);
  return write;
}

bool operator==(const StagedWrite& a, const StagedWrite& b) {
  return a.transaction == b.transaction && a.removed_fragment_ids == b.removed_fragment_ids &&
         std::ranges::equal(a.new_fragments, b.new_fragments, core::same);
}

std::ostream& operator<<(std::ostream& out, const StagedWrite& write) {
  const auto id = [](std::string* text, const Fragment& fragment) {
    *text += std::to_string(fragment.id());
  };
  return out << write.transaction << ", new fragments ["
             << absl::StrJoin(write.new_fragments, ", ", id) << "], removed fragments ["
             << absl::StrJoin(write.removed_fragment_ids, ", ") << ']';
}

}  // namespace tiltyard
