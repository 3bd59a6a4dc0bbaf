// Keeps the server from creating one table inside another.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "tools/server/root.h"

namespace tiltyard::server {

/// Only tables that do not exist yet are checked. So a branch, which Lance makes under its table's
/// `tree/`, is served like any table. Safe on any thread.
class Creations {
 public:
  /// Ends when the last copy is destroyed.
  using Claim = std::shared_ptr<const void>;

  explicit Creations(Root root) : root_(std::move(root)) {}

  const Root& root() const { return root_; }

  /// InvalidArgument if a table of this name would lie inside another, or around one.
  absl::Status check(const std::string& name) const;
  /// Checks the same, and keeps such tables from being created here while the claim lasts.
  /// Unavailable if one of them is being created now.
  absl::StatusOr<Claim> claim(const std::string& name);

 private:
  const Root root_;
  std::mutex mutex_;
  std::multiset<std::string> claimed_;
};

}  // namespace tiltyard::server
