// The commands of the `tiltyard` program. docs/cli.md describes them for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "tools/workloads/disk.h"

namespace tiltyard::tools {

enum class Exit : std::uint8_t { kSuccess = 0, kRefused = 1, kBadUsage = 2 };

struct TableArguments {
  std::string location;
  std::map<std::string, std::string> storage;
};

struct CommitCommand {
  TableArguments table;
  std::vector<std::string> files;
  bool json = false;
  bool atomic = false;
  bool ordered_rewrites = false;
  bool others_keep_row_order = false;
  bool stable_row_ids = false;
  std::optional<std::uint64_t> expect_version;
};

struct AppendCommand {
  TableArguments table;
  std::vector<std::string> files;
  bool json = false;
  bool stable_row_ids = false;
  std::optional<std::string> key;
};

struct ShowCommand {
  TableArguments table;
  bool json = false;
  std::optional<std::uint64_t> version;
};

struct LogCommand {
  /// With `frames`, its location is a segment's.
  TableArguments table;
  bool json = false;
  bool follow = false;
  bool frames = false;
  std::uint64_t from = 0;
};

struct VerifyCommand {
  TableArguments table;
  bool json = false;
};

struct DemoCommand {
  /// With no location, a temporary folder.
  TableArguments table;
};

struct BenchCommand {
  TableArguments table;
  bool json = false;
  std::string workload = "commit";
  std::uint64_t writers = 1;
  std::optional<std::uint64_t> in_flight;
  double seconds = 5;
  std::uint64_t fragments = 0;
  std::string sync = "on";
  double publish_interval_ms = 0;
  std::optional<std::uint64_t> staged;
  std::uint64_t keep_free_mib = kDefaultReserveMib;
  std::optional<std::string> model_file;
};

struct ServeCommand {
  TableArguments root;
  std::string listen = "127.0.0.1:7447";
  std::optional<std::string> metrics;
  std::optional<std::string> tls_certificate;
  std::optional<std::string> tls_key;
  std::optional<std::string> token_file;
  bool insecure = false;
  std::uint64_t max_message_mib = 256;
  std::uint64_t max_tables = 256;
  std::uint64_t max_calls = 1024;
  std::uint64_t max_in_flight = 65'536;
  std::uint64_t max_in_flight_mib = 1024;
  std::uint64_t grace_seconds = 20;
  double publish_interval_ms = 0;
  std::uint64_t max_yield_ms = 5000;
  bool others_keep_row_order = false;
  std::string log_level = "info";
};

/// Each prints its own results. An error is for the caller to print, and means `kRefused`.
absl::StatusOr<Exit> run(const CommitCommand& command);
absl::StatusOr<Exit> run(const AppendCommand& command);
absl::StatusOr<Exit> run(const ShowCommand& command);
absl::StatusOr<Exit> run(const LogCommand& command);
absl::StatusOr<Exit> run(const VerifyCommand& command);
absl::StatusOr<Exit> run(const DemoCommand& command);
absl::StatusOr<Exit> run(const BenchCommand& command);
absl::StatusOr<Exit> run(const ServeCommand& command);

}  // namespace tiltyard::tools
