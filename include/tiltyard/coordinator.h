// The entry point: a coordinator owns the threads, and opens tables.
#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

#include "tiltyard/options.h"
#include "tiltyard/table.h"

namespace tiltyard {

namespace api {
class Runtime;
}

/// Safe on any thread. It prints nothing, and installs no signal handler.
class Coordinator {
 public:
  static constexpr Duration kDefaultGrace = std::chrono::seconds(30);

  static absl::StatusOr<Coordinator> start(CoordinatorOptions options = {});

  Coordinator(Coordinator&& other) noexcept;
  Coordinator& operator=(Coordinator&& other) noexcept;
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  /// Calls `close` with the default grace.
  ~Coordinator();

  /// `location` is a path, or a `file://` or `s3://` URI. Opening writes nothing. A table that
  /// does not exist opens at version 0, ready for `Transaction::create`. Opening a table again
  /// gives another handle to the same pipeline, and needs the same options.
  absl::StatusOr<Table> open(std::string_view location, const TableOptions& options = {});

  /// Refuses new work and drains. After `grace`, submissions whose manifest has been sent are
  /// `unknown` and the rest `failed`. Returns once every callback has run, unless called from one.
  void close(Duration grace = kDefaultGrace);
  /// Drains one table in the same way, and releases it. Its callbacks may run after this returns.
  /// All its handles then fail. An `open` meanwhile waits for this, and then starts afresh, as a
  /// coordinator that has not taken the table over.
  void close_table(const Table& table, Duration grace = kDefaultGrace);

  /// Removes a table for good, with its versions, files, branches and log. If it is open here it is
  /// closed first, without grace, and `open` of it is Unavailable until this returns. Its `data/`
  /// and Lance's other folders go with all that they hold, and any other file stays. NotFound if
  /// there is no table, and InvalidArgument if one of those folders is a link. Unlike `tiltyard
  /// drop`, it does not look for other tables inside this one.
  ///
  /// A crash or an error leaves the table whole, or else no table: call this again to finish. Only
  /// the `storage`, `refresh_credentials` and `sync` of `options` are used.
  absl::Status drop_table(std::string_view location, const TableOptions& options = {});

 private:
  explicit Coordinator(std::shared_ptr<api::Runtime> runtime);

  std::shared_ptr<api::Runtime> runtime_;
};

}  // namespace tiltyard
