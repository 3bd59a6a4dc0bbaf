// The third stage: reads what `core::Builder` needs, and hands on the version that it builds.
#pragma once

#include <deque>
#include <string>

#include "actors/context.h"
#include "core/manifest/builder.h"
#include "io/table/deletion_cache.h"

namespace tiltyard::actors {

class ManifestBuilder {
 public:
  using Inbox = ToBuilder;
  static constexpr const char* kName = "builder";

  explicit ManifestBuilder(const Context& context)
      : context_(context), deletions_(context.files, context.tuning().file_cache_bytes) {}

  void receive(Resolved message) { inbox_.push_back(std::move(message)); }
  void advance();

 private:
  Task<Nothing> work();
  Task<core::BuildInputs> read_inputs(const core::Group& group);
  Task<absl::StatusOr<std::string>> read_file(std::string path) const;

  const Context& context_;
  core::Builder builder_;
  io::DeletionCache deletions_;
  /// The next group may be built on this before its files have been written.
  core::CandidatePtr last_version_ = std::make_shared<const core::Candidate>();
  std::deque<Resolved> inbox_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
