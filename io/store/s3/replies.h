// What S3's replies mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "io/store/s3/http.h"
#include "io/store/store.h"

namespace tiltyard::io::s3 {

struct Diagnosis {
  /// OK if the request did what it was meant to. Unavailable if a later try may. OutOfRange if the
  /// range is past the end, or the reply too long.
  absl::Status status;
  /// Whether the request may have taken effect, or may yet do so, though `status` is an error.
  bool is_doubtful = false;
  /// What to put right before another try: the bucket's region, our clock, or the credentials.
  std::string region;
  std::optional<absl::Time> server_time;
  bool needs_other_credentials = false;
};

/// Unless the body is a file's contents, it is checked for an error, whatever the status line says.
Diagnosis diagnose(const HttpReply& reply, bool body_is_file);

/// The file's size, from the reply to a HEAD.
absl::StatusOr<std::uint64_t> parse_size(const HttpReply& reply);

/// The reply to a GET of `range`, checked to hold exactly those bytes.
absl::StatusOr<Contents> parse_contents(HttpReply reply, Range range, const std::string& uri);

/// One reply to ListObjectsV2.
struct Page {
  /// Whole keys, and their ETags.
  std::vector<Entry> entries;
  /// Asks for the next page. Empty on the last one.
  std::string token;
};
absl::StatusOr<Page> parse_page(const std::string& body);

}  // namespace tiltyard::io::s3
