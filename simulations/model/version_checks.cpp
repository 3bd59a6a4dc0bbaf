#include "simulations/model/version_checks.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include <absl/strings/str_join.h>

#include "simulations/kernel/violation.h"
#include "simulations/model/rules.h"
#include "simulations/stock/index.h"

namespace tiltyard::sim {
namespace {

class VersionChecker {
 public:
  VersionChecker(const TableVersion& parent, TableVersion& version, Trace& trace)
      : parent_(parent), version_(version), trace_(trace), number_(version.number()) {}

  /// `history` ends with the version, whose members so far are in it.
  void apply(const JobPtr& job, const History& history) {
    // A take-over reads nothing. Nor does a row write, so it does without a version that is lost.
    const bool reads_nothing =
        job->take_over || (job->only_writes_rows() && history.lost_any_from(job->read->number()));
    require(!job->flawed && (reads_nothing || history.holds(job->read)), "missed_conflict",
            "v%d holds %s, which is flawed or read another table", number_, job->name);
    if (job->options.expect_version) {
      require(*job->options.expect_version == parent_.number() && version_.applied.empty(),
              "precondition", "v%d holds %s, which had to follow v%d directly", number_, job->name,
              *job->options.expect_version);
    }
    for (const Step& step : job->steps) {
      if (step.row_write) {
        apply_row_write(job, step);
        continue;
      }
      Ids fragments = history.for_each_missed(*job, step, [&](const Encounter& encounter) {
        require(!must_conflict(encounter), "missed_conflict",
                "v%d holds %s, which lost to %s in v%d", number_, job->name,
                encounter.theirs.job->name, encounter.version.number());
        count_crossing(encounter);
      });
      version_.applied.push_back({job, &step, std::move(fragments)});
      apply_step(step, number_, expected_);
      count_features(step);
      if (step.restored) origin_ = step.restored.get();
      if (!version_.foreign()) trace_.probe("committed." + std::string(name_of(step.kind)));
    }
  }

  /// No key may be lost or doubled. A write that missed its key counts an insert for an update.
  void check_keys(const std::vector<JobPtr>& members) const {
    std::set<Value> claims;
    for (const auto& [key, row] : version_.contents.rows) {
      const Value claim = row.cells[kClaimField];
      require(claim == kNull || claims.insert(claim).second, "keys", "v%d has key %d twice",
              number_, claim);
    }
    for (std::size_t i = 0; !version_.foreign() && i < members.size(); ++i) {
      const pb::LogRecord& record = version_.file.frame->records.at(i);
      const RowCounts logged = {record.inserted(), record.updated(), record.deleted()};
      const RowCounts expected = version_.counts_of(*members[i]);
      require(logged == expected, "keys", "in v%d, %s inserts, updates and deletes (%s) for (%s)",
              number_, members[i]->name, absl::StrJoin(logged, " "), absl::StrJoin(expected, " "));
    }
  }

  void check_rows() const {
    const Contents& found = version_.contents;
    require(found.columns == expected_.columns && found.properties == expected_.properties, "rows",
            "v%d has the wrong columns or properties", number_);
    for (const auto& [key, row] : found.rows) {
      const auto expected = expected_.rows.find(key);
      require(expected != expected_.rows.end(), "deleted_rows", "v%d shows row %d, at %d:%d",
              number_, key, row.address.fragment, row.address.offset);
      if (row.cells == expected->second.cells) continue;
      require(false, "rows", "v%d has the row (%s) for (%s)", number_,
              absl::StrJoin(row.cells, " "), absl::StrJoin(expected->second.cells, " "));
    }
    for (const auto& [key, row] : expected_.rows) {
      require(found.rows.contains(key), "rows", "v%d lacks row %d", number_, key);
    }
  }

  void check_fragment_ids() {
    const pb::Manifest& manifest = version_.file.manifest;
    version_.next_fragment_id = manifest.has_max_fragment_id() ? manifest.max_fragment_id() + 1 : 0;
    require(version_.next_fragment_id >= parent_.next_fragment_id, "fresh_ids",
            "v%d lowers max_fragment_id", number_);
    for (const auto& [id, keys] : version_.layout) {
      if (origin_->layout.contains(id)) continue;
      require(
          (id >= parent_.next_fragment_id || was_reserved(id)) && id < version_.next_fragment_id,
          "fresh_ids", "v%d gives a new fragment the id %d", number_, id);
      version_.new_fragments.insert(id);
    }
  }

  void check_row_ids_and_stamps() {
    version_.next_row_id = version_.file.manifest.next_row_id();
    require(parent_.number() == 0 || version_.stable_row_ids() == parent_.stable_row_ids(),
            "stamps", "v%d turns stable row ids on or off", number_);
    if (!trace_.probe("stable_row_ids", version_.stable_row_ids())) return;
    require(version_.next_row_id >= parent_.next_row_id, "fresh_ids", "v%d lowers next_row_id",
            number_);
    std::set<std::uint64_t> fresh;
    for (const auto& [key, row] : version_.contents.rows) {
      const Row& expected = expected_.rows.at(key);
      const bool right_id = expected.created_at < number_ ? row.row_id == expected.row_id
                                                          : row.row_id >= parent_.next_row_id &&
                                                                fresh.insert(row.row_id).second;
      require(right_id && row.row_id < version_.next_row_id, "fresh_ids",
              "v%d gives row %d the id %d", number_, key, row.row_id);
      require(row.created_at == expected.created_at && row.updated_at == expected.updated_at,
              "stamps", "v%d stamps row %d with %d and %d, for %d and %d", number_, key,
              row.created_at, row.updated_at, expected.created_at, expected.updated_at);
    }
  }

  /// A query trusts a segment for the fragments that it covers, except under newer overlays.
  void check_indices(const Disk& disk) const {
    const bool is_tagged = has_tagged_history(version_);
    for (const Segment& segment : load_segments(disk, version_)) {
      const pb::IndexMetadata& index = *segment.metadata;
      const int field = index.fields(0);
      // pylance cannot open a table with a tagged history.
      if (!is_tagged) check_no_row_is_found_twice(disk, segment);
      for (const auto& [key, row] : version_.contents.rows) {
        if (!segment.coverage.contains(row.address.fragment) ||
            row.overlaid_at.at(field) > index.dataset_version()) {
          continue;
        }
        const auto entry = segment.entries.find(reference_to(row, index, version_));
        require(entry != segment.entries.end() && entry->second == row.cells.at(field), "indices",
                "in v%d, index %s covers fragment %d but is wrong about row %d", number_,
                index.name(), row.address.fragment, key);
        if (version_.new_fragments.contains(row.address.fragment))
          trace_.probe(is_tagged ? "tagged_history.followed" : "index_followed_row");
      }
    }
  }

  /// pylance adds what a segment finds to a scan of the fragments that it does not cover. So a
  /// reuse record must not lead a segment into one of those. A write in place may withdraw a
  /// fragment later, as it does in Lance.
  void check_no_row_is_found_twice(const Disk& disk, const Segment& segment) const {
    const pb::IndexMetadata& index = *segment.metadata;
    const Kind made_by = version_.applied.front().step->kind;
    for (const auto& [key, row] : version_.contents.rows) {
      const std::uint32_t fragment = row.address.fragment;
      if (!segment.redirected.contains(row.address.bits()) ||
          trace_.probe("index_followed_record", segment.coverage.contains(fragment))) {
        continue;
      }
      const bool just_moved = made_by == Kind::kRewrite &&
                              version_.new_fragments.contains(fragment) &&
                              showed_that_it_holds(disk, index, key);
      const bool just_built =
          made_by == Kind::kIndex && is_new(index) && version_.fragment(fragment).files_size() == 1;
      require(!just_moved && !just_built, "indices",
              "in v%d, a reuse record leads index %s to row %d, in fragment %d which it does not "
              "cover",
              number_, index.name(), key, fragment);
    }
  }

  void check_fragments_hold_columns() const {
    for (const pb::DataFragment& fragment : version_.file.manifest.fragments()) {
      const auto is_stored = [&](const auto& column) { return stores(fragment, column.first); };
      require(std::ranges::any_of(version_.contents.columns, is_stored), "readable",
              "in v%d, fragment %d holds no column", number_, fragment.id());
    }
  }

  void check_log() {
    version_.next_offset = parent_.next_offset;
    version_.epoch = parent_.epoch;
    if (version_.foreign()) return;
    const LogFrame& frame = *version_.file.frame;
    require(frame.first_offset == parent_.next_offset, "offsets", "v%d starts at offset %d, not %d",
            number_, frame.first_offset, parent_.next_offset);
    trace_.probe("key_filter.recorded", version_.file.transaction.update().has_inserted_rows());
    version_.next_offset += frame.records.size();
    version_.epoch += version_.applied.front().job->take_over ? 1 : 0;
    require(frame.epoch == version_.epoch, "fencing", "v%d has epoch %d, not %d", number_,
            frame.epoch, version_.epoch);
  }

  void check_files_are_durable(const Disk& disk) const {
    if (version_.foreign()) return;
    for (const std::string& path : version_.paths) {
      require(disk.durable(path), "durable", "v%d names %s, which is not synced", number_, path);
    }
  }

 private:
  void apply_row_write(const JobPtr& job, const Step& step) {
    require(fits(*step.row_write, expected_.columns), "rows",
            "v%d holds %s, whose rows do not fit it", number_, job->name);
    const auto resolved = std::make_shared<const Step>(resolve_row_write(step, parent_, expected_));
    version_.applied.push_back({job, resolved.get(), resolved->fragments, resolved});
    apply_step(*resolved, number_, expected_);
    const auto is_new_here = [this](RowKey key) { return !parent_.contents.rows.contains(key); };
    if (std::ranges::any_of(step.row_write->columns, is_nested)) trace_.probe("nested.row_write");
    trace_.probe("row_write.made_table", resolved->kind == Kind::kOverwrite);
    trace_.probe("row_write.inserted", resolved->counts[0] > 0);
    trace_.probe("row_write.updated", resolved->counts[1] > 0);
    trace_.probe("row_write.deleted", resolved->counts[2] > 0);
    trace_.probe("row_write.matched_nothing", resolved->counts == RowCounts{});
    trace_.probe("row_write.met_its_own_group",
                 std::ranges::any_of(resolved->deleted, is_new_here));
  }

  bool is_new(const pb::IndexMetadata& segment) const {
    return std::ranges::none_of(parent_.file.indices.indices(), [&](const auto& earlier) {
      return earlier.uuid().uuid() == segment.uuid().uuid();
    });
  }

  /// Whether the parent showed that the segment may hold the row. It did not if the row had been
  /// withdrawn and its fragment had one file: a write replaced the only one, or a job has since
  /// compacted the row and remapped the segment.
  bool showed_that_it_holds(const Disk& disk, const pb::IndexMetadata& index, RowKey key) const {
    const std::uint32_t fragment = parent_.contents.rows.at(key).address.fragment;
    return parent_.fragment(fragment).files_size() > 1 ||
           std::ranges::any_of(load_segments(disk, parent_), [&](const Segment& earlier) {
             return earlier.metadata->uuid().uuid() == index.uuid().uuid() &&
                    earlier.coverage.contains(fragment);
           });
  }

  bool was_reserved(std::uint32_t id) const {
    for (const auto& group :
         version_.applied.front().step->transaction.to_proto().rewrite().groups()) {
      for (const auto& fragment : group.new_fragments()) {
        if (id != 0 && fragment.id() == id) return true;
      }
    }
    return false;
  }

  void count_features(const Step& step) const {
    const pb::KeyExistenceFilter& filter = step.transaction.to_proto().update().inserted_rows();
    if (filter.has_exact()) trace_.probe("key_filter.exact");
    if (filter.has_bloom())
      trace_.probe(version_.foreign() ? "key_filter.stock" : "key_filter.bloom");
    const auto writes = [&step](const auto& column) {
      return is_nested(column) && step.fields.contains(column.first);
    };
    if (!step.writes.empty() && std::ranges::any_of(expected_.columns, writes))
      trace_.probe("nested.written_in_place");
  }

  void count_crossing(const Encounter& encounter) const {
    if (version_.foreign() || !overlap(encounter.fragments, encounter.theirs.fragments)) return;
    const Step& theirs = *encounter.theirs.step;
    const auto changes_rows = [](const Step& step) {
      return step.deleted.size() + step.moved.size() > 0;
    };
    trace_.probe("rows_over_rewrite",
                 changes_rows(encounter.mine) && theirs.kind == Kind::kRewrite);
    trace_.probe("rewrite_over_rows",
                 encounter.mine.kind == Kind::kRewrite && changes_rows(theirs));
    trace_.probe("row_deleted_twice", overlap(encounter.mine.deleted, theirs.deleted));
  }

  const TableVersion& parent_;
  TableVersion& version_;
  Trace& trace_;
  std::uint64_t number_;
  Contents expected_ = parent_.contents;
  /// The version whose fragments this one carries on.
  const TableVersion* origin_ = &parent_;
};

}  // namespace

void check_next_version(const Disk& disk, Scan scan, const std::string& path,
                        const std::vector<JobPtr>& members, History& history, Trace& trace) {
  require(scan.number() == history.versions.size(), "readable", "%s says that it is v%d", path,
          scan.number());
  const auto version = std::make_shared<TableVersion>(TableVersion{std::move(scan), path});
  VersionChecker checker(history.head(), *version, trace);
  history.versions.push_back(version);
  for (const JobPtr& job : members) checker.apply(job, history);
  checker.check_keys(members);
  checker.check_rows();
  checker.check_fragments_hold_columns();
  checker.check_fragment_ids();
  checker.check_row_ids_and_stamps();
  checker.check_indices(disk);
  checker.check_log();
  checker.check_files_are_durable(disk);
}

}  // namespace tiltyard::sim
