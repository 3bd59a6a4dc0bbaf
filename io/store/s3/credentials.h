// Finds the keys that sign requests, and keeps them fresh.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "io/store/s3/settings.h"
#include "io/store/storage.h"
#include "io/store/thread_pool.h"

namespace tiltyard::io::s3 {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
  absl::Time expiry = absl::InfiniteFuture();
};

/// Fetches credentials. It may block.
using CredentialSource = std::function<absl::StatusOr<Credentials>()>;

/// Returns the first source that is present, of: `refresh`, keys in the normalized `options`, a
/// profile that they name, keys in environment variables, and the shared credentials file. No
/// network service is ever asked.
absl::StatusOr<CredentialSource> find_credentials(const Options& options,
                                                  const RefreshCredentials& refresh,
                                                  const Variables& variables);

/// Asks its source on a thread of `pool`, never twice at once, and ahead of expiry so that requests
/// need not wait. Safe on any thread.
class CredentialCache : public std::enable_shared_from_this<CredentialCache> {
 public:
  using Answer = absl::StatusOr<std::shared_ptr<const Credentials>>;

  CredentialCache(CredentialSource source, std::shared_ptr<ThreadPool> pool);

  void get(const std::function<void(Answer)>& done);
  /// Reports that the server refused these credentials, so that the next `get` asks the source
  /// again.
  void reject(const std::shared_ptr<const Credentials>& refused);

 private:
  void finish_refresh(const absl::StatusOr<Credentials>& fresh);

  const CredentialSource source_;
  const std::shared_ptr<ThreadPool> pool_;
  std::mutex mutex_;
  std::shared_ptr<const Credentials> current_;
  absl::Time refresh_at_;
  bool refreshing_ = false;
  std::vector<std::function<void(Answer)>> waiting_;
};

}  // namespace tiltyard::io::s3
