// Does a caller's work: writes the files of a job, and says what the job means to the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "simulations/kernel/random.h"
#include "simulations/model/history.h"
#include "simulations/stock/index.h"
#include "simulations/workload/schema.h"
#include "tiltyard/outcome.h"

namespace tiltyard::sim {

/// What the tables of some runs have.
struct Features {
  /// New tables have a struct, whose members are value columns.
  bool nested = false;
  /// They declare `kClaimField` their primary key, so a version records a filter of its new keys.
  bool primary_key = false;
  /// A compactor that defers remapping brings a tagged reuse entry, and not a legacy one.
  bool tagged_history = false;
};

/// The state that all stagers of one table share.
struct Workshop {
  /// Keeps a reservation's ids for later compactions. A repeated receipt adds none.
  void keep(FragmentRange reservation);

  Disk& disk;
  Random& random;
  const History& history;
  /// For a job that creates the table.
  bool stable_row_ids = false;
  /// Upkeep will be turned on, and no stock cleanup runs.
  bool restores_any_version = false;
  /// Upkeep will be turned on.
  bool expects_merges = false;
  Features features;
  /// No value, name or file is made twice, so a wrong one cannot pass for the right one.
  Value serial = 0;
  /// Fragment ids that a committed reservation took and no compaction has used yet.
  std::vector<std::uint32_t> reserved_ids;
  std::uint32_t reserved_end = 0;
};

class Stager;
/// Decides what a job does. If it stages nothing, the job appends a row.
using Workload = std::function<void(Stager&)>;

/// Each verb adds a step to the job, unless the version read has nothing for it to work on. Several
/// steps make an atomic commit, which takes only row writes, `append`, `remove`, `update` and
/// `upsert`.
class Stager {
 public:
  enum class Order : std::uint8_t { kKept, kShuffled };

  /// A stock writer stages only what a serialized Lance transaction can say.
  enum class Author : std::uint8_t { kClient, kStockWriter };

  Stager(Workshop& workshop, VersionPtr read, Author author);

  Random& random() { return workshop_.random; }
  const TableVersion& read() const { return *seen_; }
  Job& job() { return job_; }
  /// At most `count` rows of the version read, none of which it has given before.
  std::vector<RowKey> pick_rows(std::size_t count);

  void append(std::size_t rows);
  void remove(const std::vector<RowKey>& rows);
  /// Changes one value in each row, and moves them to a new fragment.
  void update(const std::vector<RowKey>& rows);
  /// Inserts a row with this key, unless the version read has one. It declares the key as a
  /// value, in a Bloom filter or in an exact one.
  void upsert(Value claim);
  /// Makes the whole job in a staging area. Each of `stages` uses one of the four verbs above, on
  /// the view that the ones before it left. Some are rolled back.
  void chain(const std::vector<Workload>& stages);

  // Row writes. The last is for a table that does not exist yet.
  void insert_rows(std::size_t count);
  void upsert_rows();
  void delete_keys();
  void create_from_rows();

  // Three ways to change one value in each row without moving it.
  void update_in_place(const std::vector<RowKey>& rows);
  void replace_data(const std::vector<RowKey>& rows);
  void overlay(const std::vector<RowKey>& rows);

  /// Adds, casts or recomputes a column.
  void merge();
  void drop_column();
  /// Appends a row whose fragment holds one value column, and nothing else.
  void append_one_column();

  void compact(Order order);
  void reserve_fragments();
  /// Builds, extends or drops an index.
  void index();
  void advance_mem_wal();

  /// Creates the table, if the version read is 0.
  void overwrite();
  void restore();
  void configure();
  void set_config(const std::map<std::string, std::string>& entries);
  /// Only for a stock writer: empties the table's metadata, and so erases the log's marker.
  void clear_metadata();
  void add_base();
  void take_over();

  /// An append that must be refused: its file is missing, of another size, named twice or in a
  /// way that Lance escapes, or holds other columns or rows than its entry says.
  void flawed_append();

 private:
  class Compaction;
  /// The rows that a column's file holds, or that count as updated by a step.
  enum class Extent : std::uint8_t { kChangedRows, kWholeFragments };
  /// A new file for one column of a fragment, and the offsets whose values changed.
  struct ColumnWrite {
    std::uint32_t fragment;
    pb::DataFile file;
    Offsets changed;
  };

  Version read_version() const;
  Value fresh() { return ++workshop_.serial; }
  std::string fresh_uuid();
  int pick_value_field();
  const Row& row(RowKey key) const { return read().contents.rows.at(key); }
  Columns new_columns();
  Cells new_row(const Columns& columns);

  /// Gives the transaction a uuid that follows from the seed.
  Step& add_step(Kind kind, Transaction transaction);
  void add_row_write(RowWrite write);
  RowWrite pick_keys(RowWriteKind kind);
  void put(const std::string& path, std::string bytes);
  pb::DataFile write_file(const Columns& columns, const std::vector<Cells>& rows);
  Fragment write_fragment(const Columns& columns, const std::vector<Cells>& rows);
  pb::Uuid write_index(const IndexEntries& entries);

  /// Says that `rows` leave their fragments: by address, as bitmaps or whole fragments, or as Lance
  /// does, in deletion files.
  template <class Removal>
  Step& add_removal(Kind kind, Removal removal, const std::vector<RowKey>& rows);
  std::vector<ColumnWrite> write_column(const Columns& columns, int field,
                                        const std::vector<RowKey>& rows, Extent extent,
                                        std::vector<CellWrite>& writes);
  void add_column_step(Kind kind, Transaction transaction, std::vector<CellWrite> writes,
                       Extent stamped);

  Workshop& workshop_;
  bool stock_;
  Job job_;
  /// The version read, or a staging area's view of it.
  VersionPtr seen_ = job_.read;
  std::set<RowKey> picked_;
};

}  // namespace tiltyard::sim
