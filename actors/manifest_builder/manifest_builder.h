// The manifest builder makes each group into a candidate version. `core::Builder` does the work;
// this reads the files that it needs, and hands on the result.
#pragma once

#include <deque>
#include <string>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "core/manifest/builder.h"
#include "io/table/deletion_cache.h"

namespace tiltyard::actors {

class ManifestBuilder {
 public:
  using Inbox = ToBuilder;
  static constexpr const char* kName = "builder";

  ManifestBuilder(const ActorServices& services, const Environment& environment, Metrics& metrics)
      : services_(services),
        environment_(environment),
        metrics_(metrics),
        deletions_(services.files, environment.tuning.file_cache_bytes) {}

  void receive(Resolved message) { inbox_.push_back(std::move(message)); }
  void advance();

 private:
  Task<Nothing> work();
  Task<core::BuildInputs> read_inputs(const core::Group& group);
  Task<absl::StatusOr<std::string>> read_reuse_history(std::string path) const;

  const ActorServices& services_;
  const Environment& environment_;
  Metrics& metrics_;
  core::Builder builder_;
  io::DeletionCache deletions_;
  /// The next group may be built on this before its files have been written.
  core::CandidatePtr last_version_ = std::make_shared<const core::Candidate>();
  std::deque<Resolved> inbox_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
