#include "simulations/simulator.h"

#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <absl/strings/numbers.h>

namespace tiltyard::sim {
namespace {

constexpr std::size_t kEventsShown = 25;
constexpr std::uint64_t kFailuresExplained = 3;

constexpr std::uint64_t kMaxJobs = 1024;
constexpr const char* kUsage =
    R"(Usage: %s [--seed N] [--runs K] [--jobs J] [--trace FILE] [--coverage]
Runs tiltyard's actors on one thread, under faults, and checks every promise.

  --seed N      The first seed. The default is 1.
  --runs K      How many seeds to run. The default is 1.
  --jobs J      How many to run at once, up to 1024. The output is the same for any. The default is 1.
  --trace FILE  Writes the timeline of a single seed, which ui.perfetto.dev opens.
  --coverage    Prints how often each rare path was taken, and fails if one never was.
)";

struct Arguments {
  std::string program;
  std::uint64_t seed = 1;
  std::uint64_t runs = 1;
  std::uint64_t jobs = 1;
  std::string trace_file;
  bool coverage = false;
  bool help = false;
};

/// Returns nothing if the arguments are wrong, after printing why.
std::optional<Arguments> parse_arguments(std::span<const char* const> words) {
  Arguments arguments{.program = words.front()};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view option = words[i];
    const bool has_value = i + 1 < words.size();
    bool understood = true;
    const auto take_number = [&](std::uint64_t& number, std::uint64_t least, std::uint64_t most) {
      return has_value && absl::SimpleAtoi(words[++i], &number) && number >= least &&
             number <= most;
    };
    if (option == "--seed") {
      understood = take_number(arguments.seed, 0, UINT64_MAX);
    } else if (option == "--runs") {
      understood = take_number(arguments.runs, 1, UINT64_MAX);
    } else if (option == "--jobs") {
      understood = take_number(arguments.jobs, 1, kMaxJobs);
    } else if (option == "--trace" && has_value) {
      arguments.trace_file = words[++i];
    } else if (option == "--coverage") {
      arguments.coverage = true;
    } else {
      understood = arguments.help = option == "--help" || option == "-h";
    }
    if (understood) continue;
    std::cerr << option << " is unknown, or lacks a proper value\n";
    return std::nullopt;
  }
  if (arguments.trace_file.empty() || arguments.runs == 1) return arguments;
  std::cerr << "--trace takes a single run\n";
  return std::nullopt;
}

/// Runs the seed again, this time keeping its events.
void explain(const Arguments& arguments, std::uint64_t seed, const Adjustment& adjust,
             const Report& failed) {
  const Report again = run(seed, adjust, Recording::kAllEvents);
  for (const std::string& line : again.trace.events_about(failed.violation->what(), kEventsShown)) {
    std::cout << "  " << line << '\n';
  }
  if (again.trace.hash() != failed.trace.hash())
    std::cout << "  It went otherwise when replayed.\n";
  std::cout << "  replay: " << arguments.program << " --seed " << seed << " --trace trace.json\n";
}

bool report_coverage(const Counters& counters) {
  bool complete = true;
  for (const auto& [path, count] : counters) {
    std::cout << absl::StreamFormat("%12d  %s%s\n", count, path,
                                    count > 0 ? "" : "  NEVER REACHED");
    complete = complete && count > 0;
  }
  return complete;
}

/// Runs the seeds on `jobs` threads, and gives their reports to `take` in order, one at a time.
void run_in_order(const Arguments& arguments, const std::function<Report(std::uint64_t)>& run_seed,
                  const std::function<void(std::uint64_t, Report&)>& take) {
  std::mutex mutex;
  std::uint64_t begun = 0;
  std::uint64_t taken = 0;
  std::map<std::uint64_t, Report> early;
  const auto work = [&] {
    std::unique_lock lock(mutex);
    while (begun < arguments.runs) {
      const std::uint64_t i = begun++;
      lock.unlock();
      Report report = run_seed(arguments.seed + i);
      lock.lock();
      early.emplace(i, std::move(report));
      for (; early.contains(taken); ++taken)
        take(arguments.seed + taken, early.extract(taken).mapped());
    }
  };
  std::vector<std::jthread> others(arguments.jobs - 1);
  for (std::jthread& thread : others) thread = std::jthread(work);
  work();
}

int run_seeds(const Arguments& arguments, const Adjustment& adjust) {
  const auto started = std::chrono::steady_clock::now();
  const Recording recording =
      arguments.trace_file.empty() ? Recording::kHashOnly : Recording::kAllEvents;
  Trace all(Recording::kHashOnly);
  std::uint64_t failed = 0;
  std::ofstream timeline;
  if (!arguments.trace_file.empty()) timeline.open(arguments.trace_file);
  const auto take = [&](std::uint64_t seed, Report& report) {
    all.mix(report.trace.hash());
    for (const auto& [path, count] : report.trace.counters()) all.counters()[path] += count;
    if (timeline.is_open()) report.trace.write_timeline(timeline);
    if (!report.violation) return;
    std::cout << "seed " << seed << " failed " << report.violation->checker() << ": "
              << report.violation->what() << '\n'
              << std::flush;
    if (++failed <= kFailuresExplained) explain(arguments, seed, adjust, report);
  };
  run_in_order(arguments, [&](std::uint64_t seed) { return run(seed, adjust, recording); }, take);
  if (!arguments.trace_file.empty() && !timeline.flush()) {
    std::cerr << "cannot write " << arguments.trace_file << '\n';
    return 1;
  }
  const bool covered = !arguments.coverage || report_coverage(all.counters());
  // The speed goes to the standard error, so that the standard output is the same on every run.
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  std::cerr << absl::StreamFormat(
      "%.1f seeds and %.0f transactions a second\n",
      static_cast<double>(arguments.runs) / elapsed.count(),
      static_cast<double>(all.counters()["submissions"]) / elapsed.count());
  std::cout << absl::StreamFormat("trace %016x\n%d passed, %d failed\n", all.hash(),
                                  arguments.runs - failed, failed);
  return failed == 0 && covered ? 0 : 1;
}

}  // namespace

int simulate(int argc, const char* const* argv, const Adjustment& adjust) {
  const std::optional<Arguments> arguments = parse_arguments({argv, argv + argc});
  if (arguments && !arguments->help) return run_seeds(*arguments, adjust);
  (arguments ? std::cout : std::cerr) << absl::StreamFormat(kUsage, argv[0]);
  return arguments ? 0 : 2;
}

}  // namespace tiltyard::sim
