// A store that fails and stalls on purpose, for tests with real threads.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/store/store.h"

namespace tiltyard::testing {

struct StoreCall {
  enum class Kind : std::uint8_t {
    kRead,
    kReadEach,
    kMeasure,
    kList,
    kSync,
    kWrite,
    kCreate,
    kHint,
    kRemove
  };

  /// Whether any of the paths contains `text`.
  bool touches(const std::string& text) const {
    return std::ranges::any_of(paths,
                               [&](const auto& path) { return path.find(text) != path.npos; });
  }

  Kind kind;
  /// The folder, for a listing.
  std::vector<std::string> paths;
};

/// What befalls one call. The default is nothing.
struct Fault {
  /// Whether the call reaches the store underneath, though `error` is its answer.
  enum class Effect : std::uint8_t { kNone, kBeforeTheAnswer, kAfterTheAnswer };

  absl::Status error;
  Effect effect = Effect::kNone;
  /// Before the call reaches the store underneath, or fails without reaching it.
  std::chrono::microseconds delay{0};
  /// Waits for `FaultyStore::release` instead of `delay`.
  bool held = false;
};

/// Chances for each call, from 0 to 1. The errors are Unavailable.
struct FaultRates {
  double fails = 0;
  double loses_reply = 0;
  /// Only `create` is made to take effect after its answer.
  double lands_late = 0;
  double stalls = 0;
  std::chrono::microseconds longest_stall{2000};
};

/// Safe on any thread. Calls that still wait when it is destroyed go ahead then.
class FaultyStore final : public io::Store {
 public:
  using Kind = StoreCall::Kind;
  /// Runs on the caller's thread, and perhaps on several at once. It may use the store underneath,
  /// to play another writer. Giving nothing leaves the call to the rates.
  using Script = std::function<std::optional<Fault>(const StoreCall&)>;

  explicit FaultyStore(std::shared_ptr<io::Store> store, std::uint64_t seed = 0,
                       FaultRates rates = {})
      : store_(std::move(store)), random_(seed), rates_(rates) {}
  ~FaultyStore() override {
    waiting_->release(true);
    // A delayed callback may have held the last reference.
    timer_.get_id() == std::this_thread::get_id() ? timer_.detach() : timer_.join();
  }

  void set_rates(FaultRates rates) {
    const std::scoped_lock lock(mutex_);
    rates_ = rates;
  }
  void set_script(Script script) {
    const std::scoped_lock lock(mutex_);
    script_ = std::make_shared<Script>(std::move(script));
  }
  /// Lets every call that is held or delayed go ahead. That includes a call whose script is still
  /// running, so a script may itself tell the test that it is time to release.
  void release() { waiting_->release(false); }

  int calls(Kind kind) const {
    const std::scoped_lock lock(mutex_);
    return calls_.contains(kind) ? calls_.at(kind) : 0;
  }
  int errors() const {
    const std::scoped_lock lock(mutex_);
    return errors_;
  }

  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) override {
    pass({Kind::kRead, {path}}, std::move(done), &Store::read, path, range);
  }
  void read_each(std::vector<std::string> paths, io::Range range,
                 Done<std::vector<absl::StatusOr<io::Contents>>> done) override {
    pass({Kind::kReadEach, paths}, std::move(done), &Store::read_each, paths, range);
  }
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override {
    pass({Kind::kMeasure, paths}, std::move(done), &Store::measure, paths);
  }
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) override {
    pass({Kind::kList, {listing.folder}}, std::move(done), &Store::list, listing);
  }
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override {
    pass({Kind::kSync, paths}, std::move(done), &Store::sync, paths);
  }
  void write(std::vector<io::File> files, Done<absl::Status> done) override {
    StoreCall call{Kind::kWrite};
    for (const io::File& file : files) call.paths.push_back(file.path);
    pass(call, std::move(done), &Store::write, files);
  }
  void create(io::File file, Done<absl::Status> done) override {
    pass({Kind::kCreate, {file.path}}, std::move(done), &Store::create, file);
  }
  void hint(io::File file, Done<absl::Status> done) override {
    pass({Kind::kHint, {file.path}}, std::move(done), &Store::hint, file);
  }
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override {
    pass({Kind::kRemove, paths}, std::move(done), &Store::remove, paths);
  }
  void remove_folder(std::string folder, Done<absl::Status> done) override {
    pass({Kind::kRemove, {folder}}, std::move(done), &Store::remove_folder, folder);
  }

 private:
  using Clock = std::chrono::steady_clock;

  class Waiting {
   public:
    int releases() {
      const std::scoped_lock lock(mutex_);
      return releases_;
    }
    /// The action is due at once if there has been a release since `releases_seen` was read.
    void add(Clock::time_point due, int releases_seen, std::function<void()> action) {
      const std::scoped_lock lock(mutex_);
      actions_.emplace(releases_seen == releases_ ? due : Clock::time_point(), std::move(action));
      changed_.notify_one();
    }
    void release(bool stop) {
      const std::scoped_lock lock(mutex_);
      for (auto& [due, action] : std::exchange(actions_, {})) {
        actions_.emplace(Clock::time_point(), std::move(action));
      }
      ++releases_;
      stopped_ = stop;
      changed_.notify_one();
    }
    void run_until_stopped() {
      std::unique_lock lock(mutex_);
      while (!stopped_ || !actions_.empty()) {
        if (actions_.empty()) {
          changed_.wait(lock);
        } else if (const auto due = actions_.begin()->first; due > Clock::now()) {
          changed_.wait_until(lock, due);
        } else {
          auto action = actions_.extract(actions_.begin());
          lock.unlock();
          action.mapped()();
          action = {};
          lock.lock();
        }
      }
    }

   private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::multimap<Clock::time_point, std::function<void()>> actions_;
    int releases_ = 0;
    bool stopped_ = false;
  };

  Fault draw(Kind kind) {
    const auto happens = [&](double rate) { return std::bernoulli_distribution(rate)(random_); };
    const auto stall = rates_.longest_stall * static_cast<int>(1 + (random_() % 100)) / 100;
    const absl::Status error = absl::UnavailableError("injected fault");
    if (kind == Kind::kCreate && happens(rates_.lands_late)) {
      return {error, Fault::Effect::kAfterTheAnswer, stall};
    }
    const auto delay = happens(rates_.stalls) ? stall : std::chrono::microseconds(0);
    if (happens(rates_.fails)) return {error, Fault::Effect::kNone, delay};
    if (happens(rates_.loses_reply)) return {error, Fault::Effect::kBeforeTheAnswer, delay};
    return {.delay = delay};
  }

  Fault choose(const StoreCall& call) {
    std::unique_lock lock(mutex_);
    ++calls_[call.kind];
    const std::shared_ptr<Script> script = script_;
    lock.unlock();
    const std::optional<Fault> scripted = script && *script ? (*script)(call) : std::nullopt;
    lock.lock();
    Fault fault = scripted ? *scripted : draw(call.kind);
    errors_ += fault.error.ok() ? 0 : 1;
    return fault;
  }

  template <class Result, class Method, class... Args>
  void pass(const StoreCall& call, Done<Result> done, Method method, const Args&... args) {
    const int releases_seen = waiting_->releases();
    const Fault fault = choose(call);
    const auto fail = [done, error = fault.error, count = call.paths.size()] {
      if constexpr (std::is_convertible_v<absl::Status, Result>) {
        (void)count;
        done(error);
      } else {
        done(Result(count, error));
      }
    };
    const bool answers_first = !fault.error.ok() && fault.effect == Fault::Effect::kAfterTheAnswer;
    if (!fault.error.ok()) {
      done = [fail, answers_first](const Result&) { answers_first ? void() : fail(); };
    }
    std::function<void()> action = [store = store_, method, done, args...] {
      std::invoke(method, *store, args..., done);
    };
    if (!fault.error.ok() && fault.effect == Fault::Effect::kNone) action = fail;
    const bool waits = fault.held || fault.delay.count() > 0;
    if (waits) {
      const auto due = Clock::now() + (fault.held ? std::chrono::hours(24) : fault.delay);
      waiting_->add(due, releases_seen, action);
    }
    if (answers_first) fail();
    if (!waits) action();
  }

  std::shared_ptr<io::Store> store_;
  mutable std::mutex mutex_;
  std::mt19937_64 random_;
  FaultRates rates_;
  std::shared_ptr<Script> script_;
  std::map<Kind, int> calls_;
  int errors_ = 0;
  std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
  std::thread timer_{[waiting = waiting_] { waiting->run_until_stopped(); }};
};

}  // namespace tiltyard::testing
