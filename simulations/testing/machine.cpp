#include "simulations/testing/machine.h"

#include <algorithm>
#include <stdexcept>

#include <absl/strings/str_format.h>

#include "core/base/status.h"
#include "io/store/location.h"
#include "io/store/s3/settings.h"

namespace tiltyard::sim {
namespace {

/// The most that passes in a call which is answered at once.
constexpr Duration kTimeOfARefusal = std::chrono::microseconds(100);

}  // namespace

class Machine::ProcessPlatform final : public api::Platform {
 public:
  ProcessPlatform(std::shared_ptr<Machine> machine, std::shared_ptr<Process> process)
      : machine_(std::move(machine)), process_(std::move(process)) {}

  absl::StatusOr<std::shared_ptr<io::Store>> open_store(const std::string& location,
                                                        const io::StoreOptions& options) override {
    if (process_->has_crashed) return absl::CancelledError("the coordinator has crashed");
    RETURN_IF_ERROR(io::s3::normalize(options.settings).status());
    auto store = std::make_shared<SimulatedStore>(
        machine_->loop_, machine_->disk_at(location), machine_->faults_, process_->name,
        options.sync ? DiskStore::Syncing::kOn : DiskStore::Syncing::kOff);
    store->on_arrival = std::bind_front(&Machine::on_arrival, machine_.get());
    process_->stores.push_back(store);
    return store;
  }

  std::shared_ptr<actors::Pipeline> spawn(actors::Environment environment) override {
    environment.clock = machine_.get();
    environment.entropy = &machine_->loop_.random();
    environment.long_work = [&machine = *machine_](std::function<void()> job) {
      machine.loop_.within(machine.faults_.latency, std::move(job));
    };
    std::shared_ptr<actors::Pipeline> pipeline;
    machine_->loop_.spawn_in(process_->name, [&](caf::actor_system& system) {
      pipeline = std::make_shared<actors::Pipeline>(system, std::move(environment));
    });
    process_->pipelines.push_back(pipeline);
    return pipeline;
  }

  void stop() override {
    process_->pipelines.clear();  // They have closed, which is no crash.
    Machine::stop(*process_);
    machine_->loop_.run_actors();
  }

  io::EventLoopPtr event_loop() const override { return machine_; }

 private:
  std::shared_ptr<Machine> machine_;
  std::shared_ptr<Process> process_;
};

Machine::Machine(std::uint64_t seed, const testing::SimulationOptions& options,
                 std::shared_ptr<FaultChooser> chooser)
    : seed_(seed),
      max_steps_(options.max_steps),
      loop_(seed, options.keeps_timeline ? Recording::kAllEvents : Recording::kHashOnly) {
  if (api::PlatformOverride::is_set())
    throw std::logic_error("a thread can run only one simulation at a time");
  faults_.latency = std::chrono::microseconds(loop_.random().one_of({50, 1000, 20'000}));
  faults_.choose = [this, chooser = std::move(chooser)](const Call& call, Random& random) {
    const Fault fault = chooser->choose(call, random, faults_);
    if (fault != Fault::kNone) {
      loop_.trace().note({std::string(call.process), kFaultLane}, "%s: %s %s", name_of(fault),
                         call.method, call.path);
    }
    return fault;
  };
  override_.emplace(
      api::PlatformOverride::Kind::kSimulated,
      [this](const CoordinatorOptions& /*options*/) { return start_process(); }, loop_.random());
}

void Machine::end() {
  override_.reset();
  crash(std::nullopt);
  cancel_actions();
  loop_.wind_down();
}

void Machine::check_thread() const {
  if (std::this_thread::get_id() != thread_)
    throw std::logic_error("a simulation, and its handles, work only on the thread that made it");
}

Loop& Machine::loop() {
  check_thread();
  return loop_;
}

void Machine::name_next(std::string name) {
  check_thread();
  next_name_ = std::move(name);
}

Disk& Machine::disk_at(const std::string& location) {
  check_thread();
  const bool is_object_store = io::scheme_of(location) == "s3";
  return disks_.try_emplace(location, is_object_store, [this] { return wall(); }).first->second;
}

std::unique_ptr<api::Platform> Machine::start_process() {
  std::string name = std::exchange(next_name_, {});
  if (name.empty()) name = absl::StrFormat("coordinator-%d", processes_.size() + 1);
  processes_.push_back(std::make_shared<Process>(Process{std::move(name)}));
  return std::make_unique<ProcessPlatform>(shared_from_this(), processes_.back());
}

void Machine::stop(Process& process) {
  process.has_crashed = true;
  for (const auto& weak : std::exchange(process.stores, {})) {
    if (const auto store = weak.lock()) store->disconnect();
  }
  for (const auto& weak : std::exchange(process.pipelines, {})) {
    if (const auto pipeline = weak.lock()) pipeline->crash();
  }
}

bool Machine::crash(std::optional<std::string_view> name) {
  check_thread();
  bool is_known = false;
  for (const std::shared_ptr<Process>& process : processes_) {
    if (name && process->name != *name) continue;
    is_known = true;
    if (!process->has_crashed) loop_.trace().note({process->name, kFaultLane}, "crashes");
    stop(*process);
  }
  loop_.run_actors();
  return is_known;
}

void Machine::cut_power() {
  crash(std::nullopt);
  loop_.trace().note({"machine", kFaultLane}, "loses power");
  for (auto& [location, disk] : disks_) {
    if (!disk.object_store()) disk.lose_power(loop_.random());
  }
}

std::function<void()> Machine::guarded(std::function<void()> action) {
  check_thread();
  return [this, action = std::move(action), cancellations = cancellations_] {
    try {
      if (cancellations == cancellations_) action();
    } catch (...) {
      fail(std::current_exception());
    }
  };
}

void Machine::act_after(Duration delay, std::function<void()> action) {
  loop_.after(delay, guarded(std::move(action)));
}

void Machine::act_after_next(Target target, std::function<void()> action) {
  triggers_.emplace_back(target, guarded(std::move(action)));
}

void Machine::cancel_actions() {
  check_thread();
  ++cancellations_;
  std::exchange(triggers_, {});
}

void Machine::on_arrival(const Call& call) {
  const auto trigger = std::ranges::find_if(
      triggers_, [&call](const auto& waiting) { return is_target(call, waiting.first); });
  if (trigger == triggers_.end()) return;
  loop_.next(std::move(trigger->second));
  triggers_.erase(trigger);
}

Duration Machine::steady() const {
  check_thread();
  return loop_.now();
}

void Machine::after(Duration delay, std::function<void()> step) {
  check_thread();
  loop_.after(delay, std::move(step));
}

void Machine::fail(std::exception_ptr error) {
  if (!failure_) failure_ = std::move(error);
}

void Machine::take_step(Duration limit) {
  const auto give_up = [this](const std::string& why) {
    fail(std::make_exception_ptr(std::runtime_error(why)));
  };
  if (++steps_ > max_steps_)
    give_up(absl::StrFormat("it has taken its max_steps of %d, and may be in an endless loop",
                            max_steps_));
  if (!failure_ && !loop_.step(limit) && limit == kNoDeadline)
    give_up("a blocking call can never be answered");
  if (failure_) std::rethrow_exception(failure_);
}

void Machine::run_until(const std::function<bool()>& is_done, Duration deadline) {
  check_thread();
  if (is_done()) take_step(loop_.now() + kTimeOfARefusal);
  while (!is_done() && loop_.now() < deadline) take_step(deadline);
}

}  // namespace tiltyard::sim
