// Reads AWS's shared credentials file, as editors save it and people type it.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "io/store/s3/settings.h"

namespace tiltyard::io::s3 {

/// The credentials under `[NAME]`, or else under `[profile NAME]`, with their keys in lower case
/// and without "aws_". Errors are InvalidArgument. They name the file, and never show a value.
absl::StatusOr<Options> read_profile(const std::string& path, const std::string& profile);

}  // namespace tiltyard::io::s3
