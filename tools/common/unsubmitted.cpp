#include "tools/common/unsubmitted.h"

#include <utility>

namespace tiltyard::tools {

Outcome unsubmitted(const absl::Status& error, std::string uuid) {
  const bool bad_input = absl::IsInvalidArgument(error) || absl::IsNotFound(error) ||
                         absl::IsUnimplemented(error) || absl::IsDataLoss(error) ||
                         absl::IsOutOfRange(error);
  return {.status = bad_input ? Outcome::Status::kInvalid : Outcome::Status::kFailed,
          .uuid = std::move(uuid),
          .message = std::string(error.message()),
          .unsupported = absl::IsUnimplemented(error)};
}

}  // namespace tiltyard::tools
