// Tests your own service against faults, crashes and power cuts. Link `tiltyard::testing`, and see
// docs/testing.md. A mistake in using this header throws `std::logic_error`.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/coordinator.h"

namespace tiltyard::sim {
class FaultChooser;
class Machine;
}  // namespace tiltyard::sim

namespace tiltyard::testing {

/// What goes wrong with one call to a store.
enum class Fault : std::uint8_t {
  kNone,
  /// The call takes longer.
  kStall,
  /// The call fails, with a code which says that nothing happened.
  kRefusal,
  /// The call fails without effect, but its code does not say so.
  kError,
  /// The call takes effect, but reports an error.
  kLostReply,
  /// The call reports an error, and takes effect later.
  kLate,
  /// A read comes back cut short or, from the checksummed log, with a bit flipped.
  kCorruption,
};

/// Chances from 0 to 1. They are tried in this order at every call to a store, until one strikes.
struct FaultRates {
  double stall = 0;
  double refusal = 0;
  double error = 0;
  double lost_reply = 0;
  double late = 0;
  double corruption = 0;
  /// The most by which a call is stalled or late.
  Duration longest_stall = std::chrono::milliseconds(100);
};

/// A kind of call to a store.
enum class Target : std::uint8_t {
  kAnyCall,
  /// The put that makes a version.
  kManifestPut,
  /// The writing and syncing of the files that a version needs, ahead of that put.
  kFileWrite,
  kRead,
  kListing,
  /// The syncing of files that others wrote, such as staged ones.
  kSync,
  kRemoval,
};

/// Decides the faults of every store of a `Simulation` or a `FaultInjector`. At first there are
/// none.
class FaultControl {
 public:
  void set_rates(const FaultRates& rates);
  /// Strikes one call, whatever the rates. Faults for the same target strike in their order. A
  /// call is stalled or late by exactly `delay`.
  void strike_next(Target target, Fault fault, Duration delay = std::chrono::seconds(1));
  /// Sets the rates to zero, and forgets the faults that have yet to strike.
  void clear();
  /// How many faults have struck, and how many from `strike_next` have yet to.
  std::uint64_t count() const;
  std::uint64_t pending() const;

 private:
  friend class FaultInjector;
  friend class Simulation;

  FaultControl();

  std::shared_ptr<sim::FaultChooser> chooser_;
};

/// Unsigned integers are `uint64_t`, and other integers, dates and times are `int64_t`. "float" and
/// "double" are `double`. A vector, a list or a struct holds its parts in order. Any other value,
/// such as a string, a decimal or a half float, is its bytes.
struct Value {
  bool is_null() const { return held.index() == 0; }
  template <class Type>
  const Type& as() const {
    return std::get<Type>(held);
  }
  friend bool operator==(const Value&, const Value&) = default;

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string,
               std::vector<Value>>
      held;
};

/// By the name of the column.
using Row = std::map<std::string, Value, std::less<>>;

struct SimulationOptions {
  /// The simulation fails after this many events, so that an endless loop ends. A commit takes
  /// about a hundred, and a feed that waits takes as many for each second.
  std::uint64_t max_steps = 5'000'000;
  /// Whether to keep what `write_timeline` needs.
  bool keeps_timeline = false;
};

/// One machine, with its disk and an object store, on the calling thread and in virtual time. The
/// seed decides everything, uuids included. A blocking call runs the simulation until it is
/// answered, and so do `get` and `wait` on a future. The futures are deferred ones, so do not poll
/// them.
///
/// While it exists, `Coordinator::start` on this thread gives a simulated coordinator, and on a
/// thread with no simulation it fails. A location with `s3://` lies on the object store, and any
/// other on the disk. No real file is touched.
class Simulation {
 public:
  explicit Simulation(std::uint64_t seed, const SimulationOptions& options = {});
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  /// Crashes the coordinators that still run. Their handles may outlive it. If it has failed and
  /// nobody has called `status`, this aborts, so that the test cannot pass.
  ~Simulation();

  /// It fails if an action or a callback throws, if a call can never be answered, or at
  /// `max_steps`. From then on every call that would run it throws.
  absl::Status status() const;
  /// In the trace event format, which ui.perfetto.dev opens.
  void write_timeline(std::ostream& out) const;
  std::uint64_t seed() const;
  /// A number below `end`. Take all chance from here, or the seed will not replay.
  std::uint64_t random(std::uint64_t end);
  /// A hash of all that has happened. Two runs of one seed that differ in it did not replay.
  std::uint64_t trace_hash() const;

  /// As `Coordinator::start`, with a name for `crash` and for the timeline.
  Coordinator start(std::string_view name, CoordinatorOptions options = {});
  FaultControl& faults() { return faults_; }

  /// Ends the coordinators of that name wherever they are. Whatever waits for them is told
  /// `unknown` or `failed`, and their handles fail for good from then on. To restart one, start
  /// another.
  void crash(std::string_view name);
  void crash_all();
  /// Crashes all. Each file on the disk that was not synced is then kept, lost or cut short.
  void cut_power();

  /// The time since the simulation began.
  Duration now() const;
  void run_for(Duration span);
  /// False if `is_done` is still false after `timeout`.
  bool run_until(const std::function<bool()>& is_done, Duration timeout = std::chrono::hours(1));
  /// These two run `action` once, in the midst of whichever call is then running the simulation:
  /// after `delay`, or when such a call has next reached its store and has yet to be answered.
  void after(Duration delay, std::function<void()> action);
  void after_next(Target target, std::function<void()> action);
  /// Forgets the actions that have yet to run. Even destroying a coordinator runs the simulation,
  /// so call this before what they refer to ends.
  void cancel_actions();

  /// The rows of a version, by default the newest, in the order of a scan. This takes no time and
  /// meets no fault. NotFound if there is no such table or version.
  absl::StatusOr<std::vector<Row>> rows(std::string_view location,
                                        std::optional<std::uint64_t> version = std::nullopt) const;
  /// These two play a worker that stages with Lance, and so sync nothing. The first writes a data
  /// file with the table's columns, or the rows' own if there is no table. The second takes a path
  /// in the table, such as "data/a.lance".
  absl::StatusOr<Fragment> write_fragment(std::string_view location, const Rows& rows);
  absl::Status write_file(std::string_view location, std::string_view path, std::string bytes);

 private:
  FaultControl faults_;
  std::shared_ptr<sim::Machine> machine_;
};

/// Runs `test` in a new simulation for each seed from 1 to `seeds`, until it fails or throws. Then
/// it prints the seed and how to replay it, and returns the error, with the seed in its message.
/// It heeds these variables:
/// - TILTYARD_SEED: runs that seed alone.
/// - TILTYARD_TRACE: a file for the timeline of the seed that fails.
/// - TILTYARD_SHOW_SEEDS: prints each seed as it begins, to find the one that ends the process.
absl::Status for_each_seed(std::uint64_t seeds,
                           const std::function<absl::Status(Simulation&)>& test,
                           SimulationOptions options = {});

/// The same faults over real stores and under real threads, for stress tests. Safe on any thread.
/// The seed decides the sequence of faults, but not which calls meet them.
class FaultInjector {
 public:
  explicit FaultInjector(std::uint64_t seed);

  /// As `Coordinator::start`. The coordinator may outlive this object.
  absl::StatusOr<Coordinator> start(CoordinatorOptions options = {});
  FaultControl& faults() { return faults_; }
  /// As `Simulation::rows`, from the real store.
  static absl::StatusOr<std::vector<Row>> rows(std::string_view location,
                                               std::optional<std::uint64_t> version = std::nullopt,
                                               const TableOptions& options = {});

 private:
  struct State;

  FaultControl faults_;
  std::shared_ptr<State> state_;
};

}  // namespace tiltyard::testing
