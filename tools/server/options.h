// The settings of the server. docs/server.md describes the flags that fill them in.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tiltyard/options.h"

namespace tiltyard::server {

struct Options {
  /// The folder or `s3://` prefix that holds the tables.
  std::string root;
  /// Object store settings, as in `TableOptions::storage`.
  std::map<std::string, std::string> storage;
  /// More of them are on the standard input, as a JSON object.
  bool reads_storage_options = false;
  /// The server stops once this process is no longer its parent.
  std::optional<std::uint64_t> parent;

  /// Where to serve gRPC, and where to serve Prometheus metrics, each as HOST:PORT.
  std::string listen = "127.0.0.1:7447";
  std::optional<std::string> metrics;
  /// The name of a `CommitSocket` in the abstract namespace.
  std::optional<std::string> commit_socket;
  /// The paths of two PEM files. Set both or neither.
  std::optional<std::string> tls_certificate;
  std::optional<std::string> tls_key;
  std::optional<std::string> token_file;
  /// Allows listening beyond loopback without TLS and a token.
  bool insecure = false;

  std::uint64_t max_message_mib = 256;
  std::uint64_t max_tables = 256;
  std::uint64_t max_calls = 1024;
  std::uint64_t max_feeds = 16'384;
  /// If it is not set, it follows the memory that the process may use.
  std::optional<std::uint64_t> max_request_memory_mib;
  std::uint64_t max_key_index_mib = CoordinatorOptions().max_key_index_bytes >> 20;
  std::uint64_t actor_threads = CoordinatorOptions().actor_threads;
  std::uint64_t io_threads = CoordinatorOptions().io_threads;
  /// How long commits in flight may take to finish once the server is told to stop.
  std::uint64_t grace_seconds = 20;
  /// How often the root's storage is looked at after the start. With 0 it never is.
  std::uint64_t storage_check_seconds = 10;
  /// "debug", "info", "warning" or "error".
  std::string log_level = "info";

  // The rest become the `TableOptions` of every table.

  std::uint64_t max_in_flight = 65'536;
  std::uint64_t max_in_flight_mib = 1024;
  double publish_interval_ms = 0;
  std::uint64_t max_yield_ms = 5000;
  bool others_keep_row_order = false;
};

}  // namespace tiltyard::server
