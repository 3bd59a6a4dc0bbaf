// Settings. Later releases add members, so name the ones that you set: `{.sync = false}`.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace tiltyard {

using Duration = std::chrono::nanoseconds;

enum class Severity : std::uint8_t { kInfo, kWarning, kError };

struct CoordinatorOptions {
  /// Threads shared by all tables: those that run actors, and those that wait for the disk. Work
  /// that would hold an actor's thread for long runs on a further `actor_threads`.
  std::size_t actor_threads = 2;
  std::size_t io_threads = 4;
  /// Receives the library's log messages, on the thread that runs callbacks.
  std::function<void(Severity, std::string_view message)> log_sink;
  /// The memory for all tables' key indices together. A row write that needs more is refused as
  /// unsupported.
  std::size_t max_key_index_bytes = std::size_t{1} << 30;
};

struct TableOptions {
  /// Settings of the object store, under Lance's keys.
  std::map<std::string, std::string> storage;
  /// Without syncing, a power cut can lose commits or damage the table.
  bool sync = true;
  /// Whether to check staged files' sizes, footers and blobs, and to look for a few of the table's.
  bool check_files = true;
  /// The least time from one version to the next. Raising it makes fewer manifests, at the cost of
  /// latency.
  Duration publish_interval{0};
  /// On an object store, the longest that publishing pauses for another writer that is seen trying
  /// to commit. Zero saves one listing for each version, but lets a busy coordinator shut other
  /// writers out.
  Duration max_yield = std::chrono::seconds(5);
  /// The most submissions, and bytes of them, that may await their outcome. More fail at once.
  std::size_t max_in_flight = 65'536;
  std::size_t max_in_flight_bytes = std::size_t{1} << 30;
  /// Promises that other writers only ever compact in order, as Lance's `optimize` does.
  /// A false promise deletes the wrong rows.
  bool others_keep_row_order = false;
  /// Gives `aws_access_key_id`, `aws_secret_access_key`, and perhaps `aws_session_token` and
  /// `expires_at_millis`. It is called apart from actors and disk I/O: at first use, ahead of
  /// expiry, and when the store refuses the keys. It may block, but must return, and must not wait
  /// for this coordinator.
  std::function<absl::StatusOr<std::map<std::string, std::string>>()> refresh_credentials;
};

struct CommitOptions {
  /// Commit only as the first transaction after exactly this version.
  std::optional<std::uint64_t> expect_version;
  /// After this long the outcome is `unknown` if its manifest has been sent, or else `failed`.
  /// While others are running out of time, it may be `failed` sooner, if it is likely to as well.
  std::optional<Duration> timeout;
  /// Submissions of one caller are resolved in order, so one that has to wait holds back the later
  /// ones. By default each thread is a caller. Give any number to keep an order across threads, or
  /// different numbers to unrelated requests that share a thread.
  std::optional<std::uint64_t> caller;
  /// The id of a lease that pauses writes. This commit then goes ahead of those that wait for it.
  std::string lease;
};

}  // namespace tiltyard
