#include "core/base/outcomes.h"

#include <ostream>
#include <utility>

#include "core/base/status.h"
#include "core/base/table_replaced.h"

namespace tiltyard {
namespace core {

Outcome refusal(const absl::Status& status) {
  Outcome outcome{.status = Outcome::Status::kFailed, .message = std::string(status.message())};
  if (is_table_replaced(status)) return outcome;
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kUnimplemented:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kOutOfRange:
      outcome.status = Outcome::Status::kInvalid;
      outcome.unsupported = absl::IsUnimplemented(status);
      return outcome;
    case absl::StatusCode::kAborted:
    case absl::StatusCode::kFailedPrecondition:
      outcome.status = Outcome::Status::kConflict;
      outcome.retryable = absl::IsAborted(status);
      return outcome;
    default:
      return failure(std::move(outcome.message));
  }
}

Outcome failure(std::string message) {
  return {.status = Outcome::Status::kFailed, .message = std::move(message), .retryable = true};
}

Outcome store_failure(const absl::Status& cause) {
  return is_table_replaced(cause) ? refusal(cause) : failure(std::string(cause.message()));
}

Outcome doubt(std::string message) {
  return {.status = Outcome::Status::kUnknown, .message = std::move(message), .retryable = true};
}

absl::Status too_old(std::uint64_t read_version) {
  return stale("read_version %d is too old: it, or what came after it, can no longer be read",
               read_version);
}

}  // namespace core

std::string_view to_string(Outcome::Status status) {
  switch (status) {
    case Outcome::Status::kCommitted:
      return "committed";
    case Outcome::Status::kConflict:
      return "conflict";
    case Outcome::Status::kInvalid:
      return "invalid";
    case Outcome::Status::kFailed:
      return "failed";
    case Outcome::Status::kUnknown:
      break;
  }
  return "unknown";
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  out << to_string(outcome.status);
  if (!outcome.committed())
    return out << (outcome.retryable ? " (retryable): " : ": ") << outcome.message;
  return out << " as version " << outcome.version << ", offset " << outcome.offset
             << (outcome.duplicate ? " (duplicate)" : "");
}

}  // namespace tiltyard
