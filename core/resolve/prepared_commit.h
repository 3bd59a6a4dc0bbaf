// One submission, ready to be resolved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/change/change.h"
#include "core/change/named_files.h"
#include "core/resolve/ticket.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {

struct PreparedCommit {
  const std::string& uuid() const { return ticket->uuid(); }

  TicketPtr ticket;
  /// Of the operations as submitted, whatever version they read.
  std::string digest;
  std::string tag;
  Properties properties;
  std::size_t bytes = 0;
  std::optional<std::uint64_t> expect_version;
  bool take_over = false;

  /// For each transaction, the version that it read.
  std::vector<Version> reads;
  /// What the store had under those numbers, which may be strays.
  std::vector<Version> checked_against;
  /// For each transaction, its change. They land together or not at all.
  std::vector<ChangePtr> steps;
  /// The files that must be durable before it is committed.
  NamedFiles staged_files;
  /// Shared by those that were prepared together, whose files are synced together.
  std::uint64_t batch = 0;
  /// Set instead of `steps` if it is unsound. It still has to be looked up first: the files of a
  /// transaction that committed long ago may well be gone.
  absl::Status fault;
};

using PreparedCommitPtr = std::shared_ptr<const PreparedCommit>;

/// An Append, a Delete, or an Update that only moves rows: what one record can stand for many of.
bool folds(const Change& change);

}  // namespace tiltyard::core
