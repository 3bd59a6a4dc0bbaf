// What the handles to one table share.
#pragma once

#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "actors/pipeline.h"
#include "api/callback_thread.h"
#include "api/log_tail.h"
#include "io/store/store.h"
#include "tiltyard/options.h"

namespace tiltyard::api {

struct OpenTable {
  /// Blocks until the pipeline has found the newest version.
  absl::Status refresh() const {
    const auto done = std::make_shared<std::promise<absl::Status>>();
    std::future<absl::Status> result = done->get_future();
    pipeline->refresh([done](absl::Status status) { done->set_value(std::move(status)); });
    return result.get();
  }

  TableOptions options;
  std::shared_ptr<io::Store> store;
  std::shared_ptr<CallbackThread> callbacks;
  std::unique_ptr<actors::Pipeline> pipeline;
  std::shared_ptr<LogTail> tail =
      std::make_shared<LogTail>(store, pipeline->visible_head(), LogTail::Pace{});

  /// The runtime uses these, under its lock, to drop a table that every `open` has failed on.
  int openers = 0;
  bool handed_out = false;
};

/// Setting a promise runs none of the embedder's code, so it needs no trip to the callback thread.
inline std::future<Outcome> promise_outcome(actors::Submission& submission) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  submission.done = [promise](Outcome outcome) { promise->set_value(std::move(outcome)); };
  return promise->get_future();
}

inline std::future<Outcome> submit(const OpenTable& table, actors::Submission submission) {
  std::future<Outcome> outcome = promise_outcome(submission);
  std::vector<actors::Submission> submissions;
  submissions.push_back(std::move(submission));
  table.pipeline->submit(std::move(submissions));
  return outcome;
}

}  // namespace tiltyard::api
