// `testing::Simulation` and `for_each_seed`.
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "io/store/location.h"
#include "simulations/testing/machine.h"
#include "simulations/testing/table_access.h"
#include "tiltyard/testing.h"

namespace tiltyard::testing {
namespace {

/// Keeps every sum of times from overflowing.
constexpr Duration kLongestSpan = std::chrono::years(1);

/// Empty if it is not set.
std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one.
  return value == nullptr ? "" : value;
}

Duration checked_span(Duration span) {
  if (span < Duration::zero() || span > kLongestSpan)
    throw std::invalid_argument("a span of simulated time must be from zero to a year");
  return span;
}

/// It takes no time and meets no fault.
absl::StatusOr<std::shared_ptr<io::Store>> plain_store(sim::Machine& machine,
                                                       std::string_view location) {
  ASSIGN_OR_RETURN(const std::string canonical, io::canonical_location(location));
  return std::make_shared<sim::DiskStore>(machine.disk_at(canonical), machine.loop().trace(),
                                          "harness");
}

absl::Status status_of(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
    return absl::OkStatus();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  } catch (...) {
    return absl::InternalError("an exception of an unknown type");
  }
}

absl::Status run_test(Simulation& simulation,
                      const std::function<absl::Status(Simulation&)>& test) {
  absl::Status status;
  try {
    status = test(simulation);
  } catch (...) {
    status = status_of(std::current_exception());
  }
  // The simulation's own failure came first, and may have caused the test's.
  const absl::Status own = simulation.status();
  return own.ok() ? status : own;
}

void save_timeline(const Simulation& simulation, const std::string& path) {
  std::ofstream file(path);
  simulation.write_timeline(file);
  if (!file.flush()) std::cerr << "cannot write " << path << '\n';
}

}  // namespace

Simulation::Simulation(std::uint64_t seed, const SimulationOptions& options)
    : machine_(std::make_shared<sim::Machine>(seed, options, faults_.chooser_)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): on another thread it cannot be ended safely.
Simulation::~Simulation() {
  const bool has_failed_unseen = machine_->has_failed_unseen() && std::uncaught_exceptions() == 0;
  machine_->end();
  if (!has_failed_unseen) return;
  std::cerr << "seed " << seed() << " failed: " << status().message() << '\n';
  std::abort();
}

absl::Status Simulation::status() const { return status_of(machine_->see_failure()); }

void Simulation::write_timeline(std::ostream& out) const {
  machine_->loop().trace().write_timeline(out);
}

std::uint64_t Simulation::seed() const { return machine_->seed(); }

std::uint64_t Simulation::random(std::uint64_t end) {
  if (end == 0) throw std::invalid_argument("there is no number below 0");
  return machine_->loop().random().below(end);
}

std::uint64_t Simulation::trace_hash() const { return machine_->loop().trace().hash(); }

Coordinator Simulation::start(std::string_view name, CoordinatorOptions options) {
  machine_->name_next(std::string(name));
  absl::StatusOr<Coordinator> coordinator = Coordinator::start(std::move(options));
  machine_->name_next("");
  if (!coordinator.ok()) throw std::invalid_argument(std::string(coordinator.status().message()));
  return *std::move(coordinator);
}

void Simulation::crash(std::string_view name) {
  if (!machine_->crash(name))
    throw std::invalid_argument("no coordinator is named " + std::string(name));
}

void Simulation::crash_all() { machine_->crash(std::nullopt); }

void Simulation::cut_power() { machine_->cut_power(); }

Duration Simulation::now() const { return machine_->steady(); }

void Simulation::run_for(Duration span) {
  run_until([] { return false; }, span);
}

bool Simulation::run_until(const std::function<bool()>& is_done, Duration timeout) {
  if (is_done()) return true;
  machine_->run_until(is_done, now() + checked_span(timeout));
  return is_done();
}

void Simulation::after(Duration delay, std::function<void()> action) {
  machine_->act_after(checked_span(delay), std::move(action));
}

void Simulation::after_next(Target target, std::function<void()> action) {
  machine_->act_after_next(target, std::move(action));
}

void Simulation::cancel_actions() { machine_->cancel_actions(); }

absl::StatusOr<std::vector<Row>> Simulation::rows(std::string_view location,
                                                  std::optional<std::uint64_t> version) const {
  ASSIGN_OR_RETURN(const auto store, plain_store(*machine_, location));
  return sim::read_rows(store, version);
}

absl::StatusOr<Fragment> Simulation::write_fragment(std::string_view location, const Rows& rows) {
  ASSIGN_OR_RETURN(const auto store, plain_store(*machine_, location));
  const std::uint64_t high = machine_->loop().random().next();
  const std::string name = core::data_file_name(high, machine_->loop().random().next());
  ASSIGN_OR_RETURN(core::EncodedFile file, sim::encode_for_table(store, rows, name));
  RETURN_IF_ERROR(write_file(location, "data/" + name, std::move(file.bytes)));
  return std::move(file.fragment);
}

absl::Status Simulation::write_file(std::string_view location, std::string_view path,
                                    std::string bytes) {
  ASSIGN_OR_RETURN(const std::string canonical, io::canonical_location(location));
  RETURN_IF_ERROR(io::check_under_root(path));
  machine_->disk_at(canonical).put(std::string(path), std::move(bytes));
  return absl::OkStatus();
}

absl::Status for_each_seed(std::uint64_t seeds,
                           const std::function<absl::Status(Simulation&)>& test,
                           SimulationOptions options) {
  if (seeds == 0) throw std::invalid_argument("a test of no seeds could not fail");
  std::uint64_t first = 1;
  if (const std::string only = variable("TILTYARD_SEED"); !only.empty()) {
    if (!absl::SimpleAtoi(only, &first))
      throw std::invalid_argument("TILTYARD_SEED is \"" + only + "\", which is no seed");
    seeds = 1;
  }
  const std::string trace_file = variable("TILTYARD_TRACE");
  options.keeps_timeline |= !trace_file.empty();
  const bool shows_seeds = !variable("TILTYARD_SHOW_SEEDS").empty();
  for (std::uint64_t i = 0; i < seeds; ++i) {
    const std::uint64_t seed = first + i;
    if (shows_seeds) std::cerr << "seed " << seed << '\n';
    Simulation simulation(seed, options);
    const absl::Status status = run_test(simulation, test);
    if (status.ok()) continue;
    if (!trace_file.empty()) save_timeline(simulation, trace_file);
    std::cerr << absl::StreamFormat(
        "seed %d failed: %s\n  replay: run this test alone with TILTYARD_SEED=%d "
        "TILTYARD_TRACE=trace.json\n",
        seed, status.message(), seed);
    return {status.code(), absl::StrFormat("seed %d: %s", seed, status.message())};
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::testing
