// What a client asks for: as tiltyard is told it, and as it is meant, row by row.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "simulations/stock/scan.h"
#include "tiltyard/options.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {
struct Change;
}

namespace tiltyard::sim {

struct TableVersion;
using VersionPtr = std::shared_ptr<const TableVersion>;

enum class Kind : std::uint8_t {
  kAppend,
  kDelete,
  kUpdate,
  kUpdateInPlace,
  kReplacement,
  kOverlay,
  kRewrite,
  kReserve,
  kIndex,
  kMerge,
  kProject,
  kOverwrite,
  kRestore,
  kConfig,
  kBases,
  kMemWal,
};

inline constexpr std::array<std::string_view, 16> kKindNames = {
    "append",  "delete",  "update", "update_in_place", "replacement", "overlay",
    "rewrite", "reserve", "index",  "merge",           "project",     "overwrite",
    "restore", "config",  "bases",  "mem_wal"};

inline std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

struct CellWrite {
  RowKey row = kNull;
  int field = 0;
  Value value = kNull;
};

/// What a row write asks for. `resolve_row_write` says what it comes to.
struct RowWrite {
  RowWriteKind kind = RowWriteKind::kInsert;
  Columns columns;
  std::set<int> key;
  /// Each has a `RowKey` of its own, so a row that an upsert replaces gets another.
  std::vector<Cells> rows;
};

/// The rows that row writes inserted, updated and deleted.
using RowCounts = std::array<std::uint64_t, 3>;

/// One transaction.
struct Step {
  Kind kind;
  Transaction transaction;
  /// The job's read version, or a staging area's view of it.
  VersionPtr seen;
  /// If this is set, the rest is known only once the step has been applied.
  std::optional<RowWrite> row_write;

  // Its effect on the contents, in this order.

  VersionPtr restored;
  bool keeps_upkeep_settings = false;
  std::optional<Columns> columns;
  std::set<RowKey> deleted;
  std::vector<CellWrite> writes;
  /// Rows that count as updated by it.
  std::set<RowKey> stamped;
  std::vector<Cells> inserted;
  /// For an inserted row, the deleted one whose id and first stamp it takes.
  std::map<RowKey, RowKey> predecessors;
  std::map<std::string, std::string> properties;
  RowCounts counts{};

  // What decides its conflicts.

  /// Rows that it takes out of their fragments and adds again.
  std::set<RowKey> moved;
  /// The fragments that it touches or indexes, and the fields that it writes in place or indexes.
  Ids fragments;
  std::set<int> fields;
  /// The values of `kClaimField` that it inserts, if it says which.
  std::optional<std::set<Value>> claims;
  /// Rewrite: there is proof of where its rows went.
  bool proved = false;
};

/// One submission's worth: a step, or the several of an atomic commit.
struct Job {
  const std::string& uuid() const { return steps.front().transaction.uuid(); }
  bool only_writes_rows() const {
    return std::ranges::all_of(steps, [](const Step& step) { return step.row_write.has_value(); });
  }

  /// Such as "job-12".
  std::string name;
  /// What its uuid is made from.
  std::string key;
  /// The committed job that this is a second run of, with new files under the same key.
  std::shared_ptr<const Job> first_run;
  VersionPtr read;
  std::vector<Step> steps;
  /// What a staging area made of the steps, if they went through one.
  std::vector<std::shared_ptr<const core::Change>> staged_changes;
  CommitOptions options;
  bool take_over = false;
  /// Its transactions carry the read version's fingerprint.
  bool fingerprinted = false;
  /// It is wrong on purpose, and must never commit.
  bool flawed = false;
  /// The files that were written for it.
  std::vector<std::string> paths;
};

using JobPtr = std::shared_ptr<const Job>;

}  // namespace tiltyard::sim
