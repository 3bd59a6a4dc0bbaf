// The folder or prefix that is served, and the checks that keep clients inside it.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "tiltyard/service.pb.h"
#include "tiltyard/snapshot.h"

namespace tiltyard::server {

inline constexpr std::size_t kMaxNameBytes = 255;

class Root {
 public:
  /// `location` must be an existing folder, or an `s3://` URI.
  static absl::StatusOr<Root> at(const std::string& location);

  const std::string& location() const { return location_; }
  /// Returns the location of the table with this name. Symbolic links are refused, because a table
  /// must have only one name.
  absl::StatusOr<std::string> locate(const std::string& table) const;

 private:
  explicit Root(std::string location) : location_(std::move(location)) {}

  std::string location_;
};

/// Refuses a transaction that names, or could lead the server to, a file outside its table.
absl::Status check_confined(const v1::StagedTransaction& transaction, const Snapshot& head);

}  // namespace tiltyard::server
