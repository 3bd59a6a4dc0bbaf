// GoogleMock matchers for absl::Status and absl::StatusOr.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <gmock/gmock.h>

namespace tiltyard::testing {

inline absl::Status status_of(const absl::Status& status) { return status; }

template <class Value>
const absl::Status& status_of(const absl::StatusOr<Value>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << status_of(arg);
  return status_of(arg).ok();
}

/// An error of `code`, whose message contains `text`.
MATCHER_P2(Fails, code, text, "") {
  *result_listener << status_of(arg);
  return status_of(arg).code() == code &&
         std::string(status_of(arg).message()).find(text) != std::string::npos;
}

}  // namespace tiltyard::testing
