#include "io/store/storage.h"

#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "io/store/local/local_store.h"
#include "io/store/local/watcher.h"
#include "io/store/memory_store.h"
#include "io/store/s3/http_loop.h"
#include "io/store/s3/s3_store.h"
#include "io/store/s3/settings.h"
#include "io/store/thread_pool.h"

namespace tiltyard::io {
namespace {

/// A store runs one credentials callback at a time, so this many can be slow before another waits.
constexpr std::size_t kMaxCredentialThreads = 32;

}  // namespace

struct Storage::Shared {
  /// Starts the HTTP thread on first use, so that a process that never uses S3 does not have one.
  absl::StatusOr<std::shared_ptr<s3::HttpLoop>> start_http() {
    const std::scoped_lock lock(mutex);
    if (http == nullptr) {
      ASSIGN_OR_RETURN(http, s3::HttpLoop::start());
    }
    return http;
  }

  /// Callers' callbacks may block for long, so they have threads of their own, made on first use.
  std::shared_ptr<ThreadPool> pool_for_credentials(const StoreOptions& options) {
    if (!options.refresh_credentials) return pool;
    const std::scoped_lock lock(mutex);
    if (callbacks == nullptr)
      callbacks = std::make_shared<ThreadPool>("tiltyard-keys", 1, kMaxCredentialThreads);
    return callbacks;
  }

  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<local::Watcher> watcher = std::make_shared<local::Watcher>();
  MemoryStore memory;
  std::mutex mutex;
  std::shared_ptr<s3::HttpLoop> http;
  std::shared_ptr<ThreadPool> callbacks;
};

Storage::Storage(std::size_t threads) : shared_(std::make_unique<Shared>()) {
  shared_->pool = std::make_shared<ThreadPool>(threads);
}

Storage::~Storage() {
  if (shared_->http != nullptr) shared_->http->stop();
  if (shared_->callbacks != nullptr) shared_->callbacks->stop();
  shared_->pool->stop();
}

absl::StatusOr<std::shared_ptr<Store>> Storage::open(std::string_view location,
                                                     const StoreOptions& options) {
  ASSIGN_OR_RETURN(std::string root, canonical_location(location));
  const std::string scheme = scheme_of(root);
  if (scheme == "s3") {
    ASSIGN_OR_RETURN(std::shared_ptr<s3::HttpLoop> http, shared_->start_http());
    return s3::open_store(root, options,
                          {.http = std::move(http),
                           .hashing = shared_->pool,
                           .credentials = shared_->pool_for_credentials(options)});
  }
  // The settings have no effect on other stores, but a misspelt key is still reported.
  RETURN_IF_ERROR(s3::normalize(options.settings).status());
  if (scheme == "memory") return std::make_shared<MemoryStore>(shared_->memory, std::move(root));
  return local::open_store(std::move(root), options, shared_->pool, shared_->watcher);
}

}  // namespace tiltyard::io
