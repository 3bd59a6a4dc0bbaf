// The commands of the `tiltyard` program. docs/cli.md describes them for users.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "tools/bench/options.h"
#include "tools/common/connection.h"
#include "tools/server/options.h"

namespace tiltyard::tools {

enum class Exit : std::uint8_t { kSuccess = 0, kRefused = 1, kBadUsage = 2 };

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

struct WriteCommand {
  TableArguments table;
  /// "-" is the standard input.
  std::string file;
  bool json = false;
  bool stable_row_ids = false;
  std::optional<std::string> key;
  std::vector<std::string> upsert_on;
  bool delete_keys = false;
};

struct ShowCommand {
  TableArguments table;
  bool json = false;
  std::optional<std::uint64_t> version;
};

struct LogCommand {
  /// With `frames`, the location is that of a log segment rather than a table.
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

struct UpkeepCommand {
  TableArguments table;
  bool json = false;
  /// Committed to the table's config first.
  std::map<std::string, std::string> settings;
};

struct RepairCommand {
  TableArguments table;
  bool json = false;
  bool apply = false;
};

struct DropCommand {
  TableArguments table;
  bool json = false;
};

struct DemoCommand {
  /// If the location is empty, the demo uses a temporary folder.
  TableArguments table;
};

struct BenchCommand {
  BenchOptions options;
  bool json = false;
};

using ServeCommand = server::Options;

/// Each command prints its own results. If it returns an error, the caller prints that and exits
/// with `kRefused`.
absl::StatusOr<Exit> run(const CommitCommand& command);
absl::StatusOr<Exit> run(const AppendCommand& command);
absl::StatusOr<Exit> run(const WriteCommand& command);
absl::StatusOr<Exit> run(const ShowCommand& command);
absl::StatusOr<Exit> run(const LogCommand& command);
absl::StatusOr<Exit> run(const VerifyCommand& command);
absl::StatusOr<Exit> run(const UpkeepCommand& command);
absl::StatusOr<Exit> run(const RepairCommand& command);
absl::StatusOr<Exit> run(const DropCommand& command);
absl::StatusOr<Exit> run(const DemoCommand& command);
absl::StatusOr<Exit> run(const BenchCommand& command);
absl::StatusOr<Exit> run(const ServeCommand& command);

}  // namespace tiltyard::tools
