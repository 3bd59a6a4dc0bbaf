#include "tools/cli/arguments.h"

#include <limits>
#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "tiltyard/release.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

constexpr std::uint64_t kAnyNumber = std::numeric_limits<std::uint64_t>::max();

/// CLI11's own conversion reads -1 as a huge number, 010 as 8, and lets NaN through a range.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target, Number least,
                        Number most, const std::string& help) {
  const auto convert = [=, &target](const std::string& text) {
    Number number{};
    bool parsed = false;
    if constexpr (std::is_integral_v<Number>) {
      parsed = absl::SimpleAtoi(text, &number);
    } else {
      parsed = absl::SimpleAtod(text, &number);
    }
    const bool in_range = parsed && least <= number && number <= most;
    if (!in_range) {
      throw CLI::ValidationError(name,
                                 absl::StrCat("expected a number from ", least, " to ", most));
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, convert, help)->type_name("N");
}

template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, Target& target, std::uint64_t least,
                       std::uint64_t most, const std::string& help) {
  return add_number(app, name, target, least, most, help);
}

CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<std::string>& target,
                      const std::string& help) {
  const auto keep = [name, &target](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name, "must not be empty");
    target = text;
  };
  return app.add_option_function<std::string>(name, keep, help);
}

void add_pairs(CLI::App& app, const std::string& name, std::map<std::string, std::string>& target,
               const std::string& help) {
  const auto keep = [name, &target](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const std::size_t equals = pair.find('=');
      // The error does not repeat the text, since it may be a secret.
      if (equals == 0 || equals == std::string::npos)
        throw CLI::ValidationError(name, "expected KEY=VALUE");
      target[pair.substr(0, equals)] = pair.substr(equals + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>(name, keep, help)
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_storage_options(CLI::App& app, std::map<std::string, std::string>& storage) {
  add_pairs(app, "--storage-option", storage, "An object store setting, with Lance's keys");
}

CLI::Option* add_table(CLI::App& app, TableArguments& table) {
  add_storage_options(app, table.storage);
  return app.add_option("TABLE", table.location, "A path, or a file:// or s3:// URI")
      ->required()
      ->check([](const std::string& text) { return text.empty() ? "must not be empty" : ""; });
}

void add_json(CLI::App& app, bool& json) { app.add_flag("--json", json, "Print lines of JSON"); }

void add_stable_row_ids(CLI::App& app, bool& stable) {
  app.add_flag("--stable-row-ids", stable, "If this creates the table, give it stable row ids");
}

void add_publish_interval(CLI::App& app, double& milliseconds) {
  add_number(app, "--publish-interval", milliseconds, 0.0, 60'000.0,
             "The least milliseconds between versions (0)");
}

void add_others_keep_row_order(CLI::App& app, bool& promised) {
  app.add_flag("--others-keep-row-order", promised,
               "Promise that other writers only ever compact in order");
}

void declare(CLI::App& app, CommitCommand& command) {
  add_json(app, command.json);
  app.add_flag("--atomic", command.atomic, "Commit all the files in one version, or none");
  add_count(app, "--expect-version", command.expect_version, 0, kAnyNumber,
            "Commit only as the first transaction after version N");
  app.add_flag("--ordered-rewrites", command.ordered_rewrites,
               "Promise that these Rewrites kept their rows in order");
  add_others_keep_row_order(app, command.others_keep_row_order);
  add_stable_row_ids(app, command.stable_row_ids);
  add_table(app, command.table);
  app.add_option("FILE", command.files, "Serialized transactions (.txn)")->required();
}

void declare(CLI::App& app, AppendCommand& command) {
  add_json(app, command.json);
  add_text(app, "--id", command.key, "Commit at most once for this key")->type_name("KEY");
  add_stable_row_ids(app, command.stable_row_ids);
  add_table(app, command.table);
  app.add_option("DATAFILE", command.files, "Paths from here, or from the table")->required();
}

void declare(CLI::App& app, WriteCommand& command) {
  add_json(app, command.json);
  add_text(app, "--id", command.key, "Commit at most once for this key")->type_name("KEY");
  // CLI11's own splitting drops empty names, and an upsert on none would pass for an insert.
  const auto split = [&command](const std::string& names) {
    command.upsert_on = absl::StrSplit(names, ',');
  };
  auto* upsert = app.add_option_function<std::string>("--upsert-on", split,
                                                      "Replace the rows with the same key")
                     ->type_name("COLUMN,...");
  app.add_flag("--delete-keys", command.delete_keys, "Delete the rows whose keys FILE holds")
      ->excludes(upsert);
  add_stable_row_ids(app, command.stable_row_ids);
  add_table(app, command.table);
  app.add_option("FILE", command.file, "An Arrow IPC stream or file, or - for the standard input")
      ->required();
}

void declare(CLI::App& app, ShowCommand& command) {
  add_json(app, command.json);
  add_count(app, "--version", command.version, 1, kAnyNumber, "Show version N, not the latest");
  add_table(app, command.table);
}

void declare(CLI::App& app, LogCommand& command) {
  add_json(app, command.json);
  auto* from = add_count(app, "--from", command.from, 0, kAnyNumber, "Start at offset N");
  auto* follow = app.add_flag("--follow", command.follow, "Wait for more at the end");
  app.add_flag("--frames", command.frames, "List the frames of a segment, given in TABLE's place")
      ->excludes(from)
      ->excludes(follow);
  add_table(app, command.table);
}

void declare(CLI::App& app, VerifyCommand& command) {
  add_json(app, command.json);
  add_table(app, command.table);
}

void declare(CLI::App& app, UpkeepCommand& command) {
  add_json(app, command.json);
  add_pairs(app, "--config", command.settings, "Set this in the table's config first");
  add_table(app, command.table);
}

void declare(CLI::App& app, RepairCommand& command) {
  add_json(app, command.json);
  app.add_flag("--apply", command.apply, "Do it, rather than only say what would be done");
  add_table(app, command.table);
}

void declare(CLI::App& app, DropCommand& command) {
  add_json(app, command.json);
  add_table(app, command.table);
}

void declare(CLI::App& app, DemoCommand& command) {
  add_table(app, command.table)->required(false)->description("A new table, to keep afterwards");
}

void declare(CLI::App& app, BenchCommand& command) {
  add_json(app, command.json);
  BenchOptions& options = command.options;
  app.add_option("--workload", options.workload, "What each call does (commit)")
      ->check(CLI::IsMember({"append", "commit", "delete", "update", "mixed", "insert", "upsert"}));
  auto* writers = add_count(app, "--writers", options.writers, 1, 10'000, "Blocking threads (1)");
  add_count(app, "--in-flight", options.in_flight, 1, 1'000'000, "Asynchronous calls instead")
      ->excludes(writers);
  add_number(app, "--seconds", options.seconds, 0.001, 86'400.0, "How long calls start (5)");
  add_count(app, "--fragments", options.fragments, 0, 5'000'000, "Pad the table first (0)");
  add_pairs(app, "--config", options.config, "Set this in the table's config first");
  app.add_option("--sync", options.sync, "Make commits durable (on)")
      ->check(CLI::IsMember({"on", "off"}));
  add_publish_interval(app, options.publish_interval_ms);
  add_count(app, "--staged", options.staged, 1, 100'000'000,
            "Files that `commit` stages before the clock starts (estimated)");
  add_count(app, "--keep-free", options.keep_free_mib, 0, kAnyNumber >> 20,
            "Stop when less than N MiB of the disk is free (2048)");
  add_text(app, "--model", options.model_file, "Write the rows that should be left, as CSV")
      ->type_name("FILE");
  add_table(app, options.table);
}

void declare(CLI::App& app, ServeCommand& command) {
  app.add_option("--root", command.root, "The folder or s3:// URI that holds the tables")
      ->required();
  add_storage_options(app, command.storage);
  app.add_flag("--storage-options-from-stdin", command.reads_storage_options,
               "Read more of them as a JSON object, which keeps secrets off the command line");
  add_count(app, "--parent", command.parent, 1, kAnyNumber, "Stop when this parent process ends")
      ->type_name("PID");
  app.add_option("--listen", command.listen, "Where to listen (127.0.0.1:7447)")
      ->type_name("HOST:PORT");
  add_text(app, "--metrics", command.metrics, "Serve Prometheus metrics there")
      ->type_name("HOST:PORT");
  auto* certificate =
      add_text(app, "--tls-certificate", command.tls_certificate, "The certificate chain, as PEM");
  auto* key = add_text(app, "--tls-key", command.tls_key, "Its private key, as PEM");
  certificate->type_name("FILE")->needs(key);
  key->type_name("FILE")->needs(certificate);
  auto* token =
      add_text(app, "--token-file", command.token_file, "Holds the token that each call must bring")
          ->type_name("FILE");
  add_text(app, "--commit-socket", command.commit_socket,
           "For Python's private servers: also take small commits on this local socket")
      ->type_name("NAME")
      ->excludes(token);
  app.add_flag("--insecure", command.insecure, "Listen beyond loopback without TLS and a token");
  add_count(app, "--max-message", command.max_message_mib, 1, 2047, "MiB in one request (256)");
  add_count(app, "--max-tables", command.max_tables, 1, 1'000'000, "Tables held open (256)");
  add_count(app, "--max-calls", command.max_calls, 1, 100'000,
            "Calls other than commits and feeds, at once (1024)");
  add_count(app, "--max-feeds", command.max_feeds, 1, 1'000'000, "Feeds open at once (16384)");
  add_count(app, "--max-request-memory", command.max_request_memory_mib, 16, kAnyNumber >> 24,
            "MiB for all requests together, as decoded (a third of the memory)");
  add_count(app, "--max-in-flight", command.max_in_flight, 1, kAnyNumber,
            "Submissions that a table may hold (65536)");
  add_count(app, "--max-in-flight-mib", command.max_in_flight_mib, 1, kAnyNumber >> 20,
            "Their size (1024)");
  add_count(app, "--max-key-index-mib", command.max_key_index_mib, 0, kAnyNumber >> 20,
            "Memory for all tables' key indices (1024)");
  add_count(app, "--actor-threads", command.actor_threads, 1, 1024,
            "Threads that check commits and build manifests (2)");
  add_count(app, "--io-threads", command.io_threads, 1, 1024, "Threads that wait for the disk (4)");
  add_count(app, "--grace", command.grace_seconds, 0, 86'400, "Seconds to drain on SIGTERM (20)");
  add_count(app, "--storage-check", command.storage_check_seconds, 0, 86'400,
            "Seconds between looks at the root for health, or 0 for none (10)");
  add_publish_interval(app, command.publish_interval_ms);
  add_count(app, "--max-yield", command.max_yield_ms, 0, 60'000,
            "On S3, the most milliseconds to wait for another writer's turn (5000)");
  add_others_keep_row_order(app, command.others_keep_row_order);
  app.add_option("--log-level", command.log_level, "The least that is logged (info)")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
}

template <class Command>
void add_command(CLI::App& program, Invocation& invocation, const char* name, const char* help) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *program.add_subcommand(name, help);
  declare(app, *command);
  app.callback([command, &invocation] { invocation = *command; });
}

}  // namespace

Invocation parse_arguments(int count, const char* const* arguments) {
  Invocation invocation = Exit::kBadUsage;
  CLI::App program("Commits to Lance tables without racing.", "tiltyard");
  program.set_version_flag("--version", "tiltyard " + std::string(release()));
  program.footer("Exit status: 0 success, 1 something was refused or is unsound, 2 bad usage.");
  program.require_subcommand(0, 1);
  add_command<CommitCommand>(program, invocation, "commit", "Commit Lance transactions, in order");
  add_command<AppendCommand>(program, invocation, "append",
                             "Commit files under the table's data/, creating it if need be");
  add_command<WriteCommand>(program, invocation, "write",
                            "Insert, upsert or delete rows, creating the table if need be");
  add_command<ShowCommand>(program, invocation, "show", "Show the schema, fragments and indices");
  add_command<LogCommand>(program, invocation, "log", "List the committed transactions");
  add_command<VerifyCommand>(program, invocation, "verify",
                             "Check the head, its files and the log");
  add_command<UpkeepCommand>(program, invocation, "upkeep",
                             "Merge small fragments and expire old versions, as far as is due");
  add_command<RepairCommand>(program, invocation, "repair",
                             "Set damage to the log aside, and say what is then forgotten");
  add_command<DropCommand>(program, invocation, "drop",
                           "Remove a table for good, with all its versions and files");
  add_command<DemoCommand>(program, invocation, "demo", "Run a mixed workload and check the rows");
  add_command<BenchCommand>(program, invocation, "bench", "Make a new table and measure a load");
  add_command<ServeCommand>(program, invocation, "serve", "Serve the tables under a root by gRPC");
  try {
    program.parse(count, arguments);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& success) {
    program.exit(success);
    return Exit::kSuccess;
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + " (see --help)");
    return Exit::kBadUsage;
  }
  return invocation;
}

}  // namespace tiltyard::tools
