#include "io/store/s3/credentials.h"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/clock.h>

#include "core/base/status.h"
#include "io/store/s3/credentials_file.h"

namespace tiltyard::io::s3 {
namespace {

/// All the keys come from one source, so that a session token is never paired with another source's
/// key.
absl::StatusOr<Credentials> credentials_in(Options values, const std::string& place) {
  for (const char* name : {"access_key_id", "secret_access_key"}) {
    if (values[name].empty()) return core::invalid("aws_%s is missing from %s", name, place);
  }
  Credentials credentials{values["access_key_id"], values["secret_access_key"],
                          values["session_token"]};
  if (!is_printable(credentials.key_id + credentials.secret + credentials.session_token)) {
    return core::invalid("the credentials from %s are not printable ASCII", place);
  }
  if (const std::string& expiry = values["expires_at_millis"]; !expiry.empty()) {
    std::int64_t millis = 0;
    if (!absl::SimpleAtoi(expiry, &millis)) {
      return core::invalid("expires_at_millis from %s is not a whole number", place);
    }
    credentials.expiry = absl::FromUnixMillis(millis);
  }
  return credentials;
}

absl::StatusOr<Credentials> credentials_of_profile(const std::string& path,
                                                   const std::string& profile) {
  ASSIGN_OR_RETURN(Options values, read_profile(path, profile));
  return credentials_in(std::move(values), absl::StrFormat("profile '%s' of %s", profile, path));
}

absl::StatusOr<Credentials> call_refresh(const RefreshCredentials& refresh) try {
  ASSIGN_OR_RETURN(const Options given, refresh());
  ASSIGN_OR_RETURN(Options values, normalize(given));
  return credentials_in(std::move(values), "refresh_credentials");
} catch (const std::exception& error) {
  return absl::UnknownError(std::string("refresh_credentials threw: ") + error.what());
} catch (...) {
  return absl::UnknownError("refresh_credentials threw");
}

absl::StatusOr<CredentialSource> fixed_credentials(const Options& values, const char* place) {
  ASSIGN_OR_RETURN(Credentials credentials, credentials_in(values, place));
  credentials.expiry = absl::InfiniteFuture();  // Fixed keys cannot be refreshed.
  return [credentials] { return credentials; };
}

bool holds_a_key(const Options& values) {
  return values.contains("access_key_id") || values.contains("secret_access_key");
}

}  // namespace

absl::StatusOr<CredentialSource> find_credentials(const Options& options,
                                                  const RefreshCredentials& refresh,
                                                  const Variables& variables) {
  if (refresh) return [refresh] { return call_refresh(refresh); };
  if (holds_a_key(options)) return fixed_credentials(options, "the storage options");

  Options ambient;
  for (const char* name : {"access_key_id", "secret_access_key", "session_token", "profile",
                           "shared_credentials_file"}) {
    std::string value = variables("AWS_" + absl::AsciiStrToUpper(name));
    if (!value.empty()) ambient[name] = std::move(value);
  }
  if (holds_a_key(ambient) && !options.contains("profile")) {
    return fixed_credentials(ambient, "the environment");
  }

  Options chosen = options;
  chosen.merge(ambient);
  chosen.try_emplace("profile", "default");
  chosen.try_emplace("shared_credentials_file", variables("HOME") + "/.aws/credentials");
  CredentialSource from_file = [path = chosen["shared_credentials_file"],
                                profile = chosen["profile"]] {
    return credentials_of_profile(path, profile);
  };
  if (const absl::Status status = from_file().status(); !status.ok()) {
    return core::invalid(
        "no S3 credentials: %s; set aws_access_key_id and aws_secret_access_key as storage options "
        "or, in capitals, as variables",
        status.message());
  }
  return from_file;
}

CredentialCache::CredentialCache(CredentialSource source, std::shared_ptr<ThreadPool> pool)
    : source_(std::move(source)), pool_(std::move(pool)) {}

void CredentialCache::get(const std::function<void(Answer)>& done) {
  const absl::Time now = absl::Now();
  std::unique_lock lock(mutex_);
  const auto usable = current_ != nullptr && now < current_->expiry ? current_ : nullptr;
  const bool refreshes =
      (usable == nullptr || now >= refresh_at_) && !std::exchange(refreshing_, true);
  if (usable == nullptr) waiting_.push_back(done);
  lock.unlock();
  if (refreshes) {
    pool_->run([self = shared_from_this()](ThreadPool::Dispatch dispatch) {
      const bool accepted = dispatch == ThreadPool::Dispatch::kAccepted;
      self->finish_refresh(accepted ? self->source_() : absl::CancelledError("storage is closed"));
    });
  }
  if (usable != nullptr) done(usable);
}

void CredentialCache::reject(const std::shared_ptr<const Credentials>& refused) {
  const std::scoped_lock lock(mutex_);
  if (current_ == refused) current_ = nullptr;
}

void CredentialCache::finish_refresh(const absl::StatusOr<Credentials>& fresh) {
  const Answer answer =
      fresh.ok() ? Answer(std::make_shared<const Credentials>(*fresh)) : fresh.status();
  std::unique_lock lock(mutex_);
  if (answer.ok()) current_ = *answer;
  if (current_ != nullptr) {
    // Refresh five minutes before expiry, or when half of the remaining time has passed if that is
    // later.
    const absl::Duration left = current_->expiry - absl::Now();
    refresh_at_ = current_->expiry - std::min(left / 2, absl::Minutes(5));
  }
  refreshing_ = false;
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& done : waiting) done(answer);
}

}  // namespace tiltyard::io::s3
