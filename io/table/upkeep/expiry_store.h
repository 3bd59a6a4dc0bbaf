// The stored state of expiry, which any number of coordinators share.
//
// Each change creates the next numbered file, if that is absent. So those who decide take turns,
// though nobody holds a lock, and anyone may carry out what was decided.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/table/head.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/upkeep.pb.h"

namespace tiltyard::io {

/// The error for when another coordinator has changed the state first, and the test for it.
absl::Status expiry_race_is_lost();
bool lost_expiry_race(const absl::Status& status);

class ExpiryStore {
 public:
  explicit ExpiryStore(const Files& files) : files_(&files) {}

  /// Moves on to the newest state, and says whether that is another. A state that is left from
  /// another table at this path counts as an empty one. `head` is any version of this table.
  Task<absl::StatusOr<bool>> load(core::Head head);
  const pb::ExpiryState& state() const { return state_; }

  /// Both fail unless nobody has saved since `state()` was.
  Task<absl::Status> save(pb::ExpiryState next);
  Task<absl::Status> check_is_newest() const;

  /// Returns a name that the next state may use.
  Task<absl::StatusOr<std::string>> write_file_list(const pb::FileList& list,
                                                    std::uint64_t nonce) const;
  Task<absl::StatusOr<pb::FileList>> read_file_list(std::string name) const;
  /// Removes the older states, and the lists that neither this state nor a later one can name.
  Task<absl::Status> tidy() const;

 private:
  Task<absl::StatusOr<std::uint64_t>> newest_sequence() const;
  Task<absl::Status> read(std::string path, google::protobuf::MessageLite& message) const;
  Task<absl::StatusOr<bool>> is_of_table(const pb::VersionSurvey& survey, core::Head head) const;

  const Files* files_;
  std::uint64_t sequence_ = 0;
  pb::ExpiryState state_;
};

}  // namespace tiltyard::io
