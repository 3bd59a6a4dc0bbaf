#include "core/base/table_replaced.h"

#include <absl/strings/cord.h>

namespace tiltyard {
namespace {

/// Released programs expect FailedPrecondition of both a replaced table and a final conflict, so a
/// payload tells them apart.
constexpr const char* kTableReplacedPayload = "tiltyard.TableReplaced";

}  // namespace

bool is_table_replaced(const absl::Status& status) {
  return status.GetPayload(kTableReplacedPayload).has_value();
}

absl::Status core::table_replaced(absl::string_view message) {
  absl::Status status = absl::FailedPreconditionError(message);
  status.SetPayload(kTableReplacedPayload, absl::Cord());
  return status;
}

}  // namespace tiltyard
