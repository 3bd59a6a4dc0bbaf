// The store for a prefix of an S3 bucket.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "io/store/s3/http_loop.h"
#include "io/store/storage.h"
#include "io/store/store.h"
#include "io/store/thread_pool.h"

namespace tiltyard::io::s3 {

/// `root` is a canonical `s3://` URI. Nothing is sent yet. `pool` hashes large files and fetches
/// credentials.
absl::StatusOr<std::shared_ptr<Store>> open_store(const std::string& root,
                                                  const StoreOptions& options,
                                                  std::shared_ptr<HttpLoop> loop,
                                                  std::shared_ptr<ThreadPool> pool);

}  // namespace tiltyard::io::s3
