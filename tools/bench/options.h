// The settings of one benchmark run. docs/cli.md describes the flags that fill them in.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tools/bench/disk.h"
#include "tools/common/connection.h"

namespace tiltyard::tools {

struct BenchOptions {
  TableArguments table;
  std::string workload = "commit";
  /// The number of threads that each make blocking calls. Ignored if `in_flight` is set.
  std::uint64_t writers = 1;
  /// If set, calls are asynchronous, and this many are kept in flight.
  std::optional<std::uint64_t> in_flight;
  double seconds = 5;
  /// One-row fragments to add to the table before the clock starts.
  std::uint64_t fragments = 0;
  /// Set in the table's config before the clock starts.
  std::map<std::string, std::string> config;
  /// "on" or "off".
  std::string sync = "on";
  double publish_interval_ms = 0;
  /// Files that the `commit` workload stages before the clock starts. Estimated if not set.
  std::optional<std::uint64_t> staged;
  std::uint64_t keep_free_mib = kDefaultReserveMib;
  /// Where to write the rows that the table should end up with, as CSV.
  std::optional<std::string> model_file;
};

}  // namespace tiltyard::tools
