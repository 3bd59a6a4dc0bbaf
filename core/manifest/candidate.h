// A built group: all that the log writer needs to publish it and to answer its callers.
#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/log/frame.h"
#include "core/resolve/group.h"
#include "core/resolve/history.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

struct Candidate {
  /// False for a group that has only replies, and so makes no version.
  bool has_version() const { return frame != nullptr; }

  Head base;
  Head head;
  FramePtr frame;
  Pieces manifest;
  /// These must be durable before the manifest is put.
  std::vector<NewFile> files;

  std::vector<PreparedCommitPtr> members;
  /// The members' outcomes, should the version be published.
  std::vector<Reply> receipts;
  /// The group's refusals and repeated receipts, which hold only once it is published.
  std::vector<Reply> replies;
  bool judged_on_fresh_head = false;

  /// The changes as applied, for later ones to be rebased over.
  History::Record record;
  /// What its deletion files hold, which saves reading them back.
  Deletions deletions;
};

using CandidatePtr = std::shared_ptr<const Candidate>;

}  // namespace tiltyard::core
