// The folder or prefix that is served, and the checks that keep clients inside it.
#pragma once

#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "tiltyard/service.pb.h"
#include "tiltyard/snapshot.h"

namespace tiltyard::server {

class Root {
 public:
  /// An existing folder, or the URI of an object store.
  static absl::StatusOr<Root> at(const std::string& location);

  const std::string& location() const { return location_; }
  /// Where the table of this name lies. A table has only one name, so links are refused.
  absl::StatusOr<std::string> locate(const std::string& table) const;

 private:
  Root(std::string location, bool local) : location_(std::move(location)), local_(local) {}

  std::string location_;
  bool local_;
};

/// Refuses a transaction that names, or could lead the server to, a file outside its table.
absl::Status check_confined(const v1::StagedTransaction& transaction, const Snapshot& head);

}  // namespace tiltyard::server
