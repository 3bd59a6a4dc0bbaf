// The second stage: reads what `core::Resolver` needs to know, and hands on the groups it closes.
#pragma once

#include <cstddef>
#include <deque>

#include "actors/conflict_resolver/history_loader.h"
#include "actors/conflict_resolver/known_log.h"
#include "actors/context.h"
#include "core/resolve/resolver.h"

namespace tiltyard::actors {

class ConflictResolver {
 public:
  using Inbox = ToResolver;
  static constexpr const char* kName = "resolver";

  explicit ConflictResolver(const Context& context)
      : context_(context), log_(context), history_loader_(context, log_) {}

  /// Messages wait while the store is being read, so that what is read is not out of date.
  void receive(ToResolver message) { inbox_.push_back(std::move(message)); }
  void advance();

 private:
  Task<Nothing> work();
  void apply(Prepared& message);
  void apply(const Built& message);
  void apply(const Rejected& message);
  void apply(const Published& message);
  void apply(Rewind& message);

  /// Fails the submissions for which the store could not be read.
  Task<Nothing> read_what_is_needed();
  void report_finished();

  const Context& context_;
  core::Resolver resolver_;
  KnownLog log_;
  HistoryLoader history_loader_;
  Generation generation_ = 0;

  std::deque<ToResolver> inbox_;
  Instant waiting_since_{0};
  std::size_t unreported_ = 0;  // Members received, and not yet reported as finished.
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
