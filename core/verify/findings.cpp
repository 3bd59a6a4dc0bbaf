#include "core/verify/findings.h"

#include <utility>

namespace tiltyard::core {

void Findings::Lines::add(std::string line) {
  if (kept_.size() < kMaxLines) {
    kept_.push_back(std::move(line));
  } else {
    ++dropped_;
  }
}

std::vector<std::string> Findings::Lines::lines() const {
  std::vector<std::string> lines = kept_;
  if (dropped_ > 0) lines.push_back(absl::StrFormat("and %d more", dropped_));
  return lines;
}

bool Findings::passes(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return true;
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kDataLoss:
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      problem("%s", status.message());
      return false;
    case absl::StatusCode::kUnimplemented:
      note("not checked: %s", status.message());
      return false;
    default:
      failure_.Update(status);
      return false;
  }
}

}  // namespace tiltyard::core
