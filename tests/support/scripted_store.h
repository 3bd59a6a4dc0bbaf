// A store that fails and stalls the calls that a test's script picks, under real threads.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "simulations/storage/delay_thread.h"
#include "simulations/storage/intercepted_store.h"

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
struct ScriptedFault {
  /// Whether the call reaches the store underneath, though `error` is its answer.
  enum class Effect : std::uint8_t { kNone, kBeforeTheAnswer, kAfterTheAnswer };

  absl::Status error;
  Effect effect = Effect::kNone;
  /// Before the call reaches the store underneath, or fails without reaching it.
  std::chrono::microseconds delay{0};
  /// Waits for `ScriptedStore::release` instead of `delay`.
  bool held = false;
};

/// Safe on any thread. Calls that still wait when it is destroyed go ahead then.
class ScriptedStore final : public sim::InterceptedStore {
 public:
  using Kind = StoreCall::Kind;
  /// Runs on the caller's thread, and perhaps on several at once. It may use the store underneath,
  /// to play another writer.
  using Script = std::function<std::optional<ScriptedFault>(const StoreCall&)>;

  explicit ScriptedStore(std::shared_ptr<io::Store> store) : store_(std::move(store)) {}

  bool copies_excerpts() const override { return store_->copies_excerpts(); }

  void set_script(Script script) {
    const std::scoped_lock lock(mutex_);
    script_ = std::make_shared<Script>(std::move(script));
  }

  /// Lets every call that is held or delayed go ahead. That includes a call whose script is still
  /// running, so a script may itself tell the test that it is time to release.
  void release() {
    const std::scoped_lock lock(mutex_);
    ++releases_;
    delays_.release();
  }

  int calls(Kind kind) const {
    const std::scoped_lock lock(mutex_);
    return calls_.contains(kind) ? calls_.at(kind) : 0;
  }

 private:
  static Kind kind_of(std::string_view method) {
    static const std::map<std::string_view, Kind> kinds = {
        {"read", Kind::kRead},       {"read_each", Kind::kReadEach},
        {"measure", Kind::kMeasure}, {"list", Kind::kList},
        {"sync", Kind::kSync},       {"write", Kind::kWrite},
        {"create", Kind::kCreate},   {"hint", Kind::kHint},
        {"remove", Kind::kRemove},   {"remove_folder", Kind::kRemove}};
    return kinds.at(method);
  }

  void send(sim::RequestPtr request) override {
    using enum ScriptedFault::Effect;
    const StoreCall call{kind_of(request->method), request->paths};
    std::unique_lock lock(mutex_);
    ++calls_[call.kind];
    const int releases_seen = releases_;
    const std::shared_ptr<Script> script = script_;
    lock.unlock();
    const ScriptedFault fault =
        (script && *script ? (*script)(call) : std::nullopt).value_or(ScriptedFault());

    const bool answers_first = !fault.error.ok() && fault.effect == kAfterTheAnswer;
    const auto answer = [request, answers_first, error = fault.error](const absl::Status&) {
      if (!answers_first) error.ok() ? request->answer() : request->fail(error);
    };
    const auto action = [store = store_, request, answer, fault] {
      fault.error.ok() || fault.effect != kNone ? request->run(*store, answer) : answer({});
    };
    lock.lock();
    const bool waits = (fault.held || fault.delay.count() > 0) && releases_seen == releases_;
    if (waits) delays_.after(fault.held ? std::chrono::hours(24) : fault.delay, action);
    lock.unlock();
    if (answers_first) request->fail(fault.error);
    if (!waits) action();
  }

  std::shared_ptr<io::Store> store_;
  mutable std::mutex mutex_;
  std::shared_ptr<Script> script_;
  std::map<Kind, int> calls_;
  int releases_ = 0;
  sim::DelayThread delays_;
};

}  // namespace tiltyard::testing
