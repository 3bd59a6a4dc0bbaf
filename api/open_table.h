// What the handles to one table share.
#pragma once

#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "actors/pipeline.h"
#include "api/callback_thread.h"
#include "api/log_tail.h"
#include "io/async/block_on.h"
#include "io/store/store.h"
#include "tiltyard/options.h"

namespace tiltyard::api {

struct OpenTable {
  /// Blocks until the pipeline has found the newest version.
  absl::Status refresh() const {
    const auto done = std::make_shared<std::promise<absl::Status>>();
    std::future<absl::Status> result = io::future_of(*done, simulated);
    pipeline->refresh([done](absl::Status status) { done->set_value(std::move(status)); });
    return result.get();
  }

  /// The result of the task that `start(files)` returns.
  template <class Start>
  auto block_on(const Start& start) const {
    return io::block_on(store, start, simulated);
  }

  /// It comes first, since a simulated store must not outlive it.
  io::EventLoopPtr simulated;
  TableOptions options;
  std::shared_ptr<io::Store> store;
  std::shared_ptr<CallbackThread> callbacks;
  std::shared_ptr<actors::Pipeline> pipeline;
  std::shared_ptr<LogTail> tail =
      std::make_shared<LogTail>(store, pipeline->visible_head(), LogTail::Pace{}, simulated);

  /// The runtime uses these, under its lock, to drop a table that every `open` has failed on.
  int openers = 0;
  bool handed_out = false;
};

/// Setting a promise runs none of the embedder's code, so it needs no trip to the callback thread.
inline std::future<Outcome> promise_outcome(const OpenTable& table,
                                            actors::Submission& submission) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  submission.done = [promise](Outcome outcome) { promise->set_value(std::move(outcome)); };
  return io::future_of(*promise, table.simulated);
}

inline std::future<Outcome> submit(const OpenTable& table, actors::Submission submission) {
  std::future<Outcome> outcome = promise_outcome(table, submission);
  std::vector<actors::Submission> submissions;
  submissions.push_back(std::move(submission));
  table.pipeline->submit(std::move(submissions));
  return outcome;
}

}  // namespace tiltyard::api
