// Opens stores, and owns the threads that they share.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "io/store/location.h"
#include "io/store/store.h"

namespace tiltyard::io {

/// See `TableOptions::refresh_credentials`.
using RefreshCredentials = std::function<absl::StatusOr<std::map<std::string, std::string>>()>;

struct StoreOptions {
  /// Settings of an object store.
  std::map<std::string, std::string> settings;
  /// False skips all syncing.
  bool sync = true;
  /// A folder that is listed often, such as `_versions`. A local store watches it, so that listing
  /// it is cheap. It also holds the folder open once it exists, so that it notices if the folder is
  /// replaced by another of the same name.
  std::string pinned_folder;
  RefreshCredentials refresh_credentials;
};

/// Safe on any thread.
class Storage {
 public:
  explicit Storage(std::size_t threads);
  Storage(const Storage&) = delete;
  Storage(Storage&&) = delete;
  Storage& operator=(const Storage&) = delete;
  Storage& operator=(Storage&&) = delete;
  /// Ends the threads once every call in flight has been answered. Calls that are waiting for the
  /// network get Cancelled, as do later calls that need a thread.
  ~Storage();

  /// A store rooted at a path or a URI, which need not exist yet. Nothing is written.
  absl::StatusOr<std::shared_ptr<Store>> open(std::string_view location,
                                              const StoreOptions& options);

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace tiltyard::io
