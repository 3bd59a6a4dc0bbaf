// Index entries, reuse histories and small tables, in few words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/reuse_history.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"
#include "tiltyard/indices.h"

namespace tiltyard::indices {

using core::Bitmap;
using ::testing::ElementsAre;
using testing::Fails;
using testing::from_text;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::IsOk;

inline constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
inline constexpr auto kUnsupported = absl::StatusCode::kUnimplemented;
inline constexpr auto kCorrupt = absl::StatusCode::kDataLoss;
inline constexpr auto kStale = absl::StatusCode::kAborted;

/// a = 0, b = 1, and the struct s = 2 of x = 3 and y = 4.
inline pb::Schema example_schema() {
  return from_text<pb::Schema>(R"(
      fields { name: 'a' id: 0 parent_id: -1 logical_type: 'int64' nullable: true }
      fields { name: 'b' id: 1 parent_id: -1 logical_type: 'int64' nullable: true }
      fields { name: 's' id: 2 parent_id: -1 logical_type: 'struct' nullable: true }
      fields { name: 'x' id: 3 parent_id: 2 logical_type: 'int64' nullable: true }
      fields { name: 'y' id: 4 parent_id: 2 logical_type: 'int64' nullable: true })");
}

inline pb::DataFile data_file(const std::string& path, const FieldIds& fields) {
  pb::DataFile file;
  file.set_path(path);
  file.set_file_major_version(2);
  for (const std::int32_t field : fields) {
    file.add_column_indices(file.fields_size());
    file.add_fields(field);
  }
  return file;
}

inline Fragment fragment_of(std::uint32_t id, const std::vector<pb::DataFile>& files,
                            std::uint64_t rows = 4) {
  Fragment fragment;
  fragment.set_id(id);
  fragment.set_physical_rows(rows);
  fragment.mutable_files()->Add(files.begin(), files.end());
  return fragment;
}

/// One file holds all its columns.
inline Fragment whole_fragment(std::uint32_t id, const std::string& path, std::uint64_t rows = 4) {
  return fragment_of(id, {data_file(path, {0, 1, 2, 3, 4})}, rows);
}

/// `label` is the index's name, and may go on after a '/' to tell segments apart. It is also the
/// start of the uuid, so labels sort as uuids do.
inline pb::IndexMetadata segment(const std::string& label, const FieldIds& fields,
                                 const std::optional<FragmentIds>& covered,
                                 const std::string& kind = "Bitmap") {
  pb::IndexMetadata entry;
  entry.set_name(label.substr(0, label.find('/')));
  entry.mutable_uuid()->set_uuid((label + std::string(16, ' ')).substr(0, 16));
  entry.mutable_fields()->Add(fields.begin(), fields.end());
  entry.set_dataset_version(1);
  entry.mutable_index_details()->set_type_url("/lance.table." + kind + "IndexDetails");
  if (covered) entry.set_fragment_bitmap(Bitmap::of(*covered).serialize());
  return entry;
}

/// The segments' bitmaps, as "i{0,2} j?" where that of j is missing.
inline std::string bitmaps(const IndexList& list) {
  std::vector<std::string> texts;
  for (const auto& entry : list) {
    if (core::is_system_entry(entry)) continue;
    const core::Coverage covered = core::coverage_of(entry).value();
    texts.push_back(entry.name() +
                    (covered ? '{' + absl::StrJoin(covered->values(), ",") + '}' : "?"));
  }
  return absl::StrJoin(texts, " ");
}

/// By id, physical rows.
using Sizes = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// The record of an ordered rewrite that dropped no row.
inline pb::ReuseGroup record(const Sizes& sources, const Sizes& destinations) {
  pb::ReuseGroup group;
  core::RowsByFragment survivors;
  for (const auto& [id, rows] : sources) {
    *group.add_sources() =
        from_text<pb::FragmentDigest>(absl::StrCat("id: ", id, " physical_rows: ", rows));
    survivors[id] = Bitmap::below(rows);
  }
  for (const auto& [id, rows] : destinations) {
    *group.add_destinations() =
        from_text<pb::FragmentDigest>(absl::StrCat("id: ", id, " physical_rows: ", rows));
  }
  group.set_survivors(core::encode_survivors(survivors));
  return group;
}

inline pb::ReuseHistory tagged_history(const std::vector<pb::ReuseGroup>& records) {
  pb::ReuseHistory history;
  for (const auto& group : records) *history.add_transitions() = core::as_transition(group);
  return history;
}

/// Each record is a version of its own, numbered from 1.
inline pb::ReuseHistory legacy_history(const std::vector<pb::ReuseGroup>& records) {
  pb::ReuseHistory history;
  for (const auto& group : records) {
    pb::ReuseVersion& version = *history.add_legacy_versions();
    version.set_dataset_version(history.legacy_versions_size());
    *version.add_groups() = group;
  }
  return history;
}

/// {1,2} to {5}, {5,3} to {8,9}, and {4} to {7}. That leaves 6 to 10 live.
inline pb::ReuseHistory example_history() {
  return tagged_history({record({{1, 2}, {2, 2}}, {{5, 4}}),
                         record({{5, 4}, {3, 4}}, {{8, 4}, {9, 4}}), record({{4, 4}}, {{7, 4}})});
}

inline pb::IndexMetadata reuse_entry(const pb::ReuseHistory& history) {
  pb::IndexMetadata entry;
  entry.set_name(std::string(core::kReuseEntryName));
  entry.mutable_uuid()->set_uuid(core::uuid_bytes_from(core::encode(history)));
  entry.set_index_version(history.transitions().empty() ? 0 : 1);
  entry.set_fragment_bitmap(Bitmap().serialize());
  EXPECT_FALSE(core::write_history(history, entry).has_value());
  return entry;
}

/// Version 4 of a table with the example schema. Fragment N has four rows in the file "fN", and
/// ids up to 20 have been issued.
inline TableVersion table_of(const FragmentIds& live, IndexList list) {
  TableVersion table{.indices = std::move(list)};
  table.manifest = from_text<pb::Manifest>(
      "version: 4 max_fragment_id: 20 data_format { file_format: 'lance' version: '2.0' }");
  *table.manifest.mutable_fields() = example_schema().fields();
  for (const std::uint32_t id : live) {
    *table.manifest.add_fragments() = whole_fragment(id, absl::StrCat("f", id));
  }
  table.manifest.set_reader_feature_flags(core::index_feature_flags(table.indices));
  table.manifest.set_writer_feature_flags(core::index_feature_flags(table.indices));
  return table;
}

inline Fragment fragment_in(const TableVersion& table, std::uint32_t id) {
  for (const Fragment& fragment : table.manifest.fragments()) {
    if (fragment.id() == id) return fragment;
  }
  ADD_FAILURE() << "there is no fragment " << id;
  return {};
}

/// Gives a fragment a new file for one field, and says so.
inline pb::Transaction update_in_place(const TableVersion& table, std::uint32_t id,
                                       std::int32_t field) {
  Fragment fragment = fragment_in(table, id);
  fragment.mutable_files(0)->set_fields(field, core::kTombstone);
  *fragment.add_files() = data_file("column", {field});
  pb::Transaction transaction;
  transaction.mutable_update()->set_update_mode(pb::Update::REWRITE_COLUMNS);
  transaction.mutable_update()->add_fields_modified(field);
  *transaction.mutable_update()->add_updated_fragments() = fragment;
  return transaction;
}

/// Rewrites some fragments into one. Id 0 leaves its id to the commit.
inline pb::Transaction compaction(const TableVersion& table, const FragmentIds& sources,
                                  std::uint32_t new_id = 0) {
  pb::Transaction transaction;
  pb::RewriteGroup& group = *transaction.mutable_rewrite()->add_groups();
  std::uint64_t rows = 0;
  for (const std::uint32_t id : sources) {
    const Fragment& source = *group.add_old_fragments() = fragment_in(table, id);
    rows += source.physical_rows() - source.deletion_file().num_deleted_rows();
  }
  *group.add_new_fragments() = whole_fragment(new_id, "c" + absl::StrJoin(sources, "-"), rows);
  return transaction;
}

inline pb::Transaction index_change(const IndexList& added, const IndexList& removed = {}) {
  pb::Transaction transaction;
  transaction.mutable_create_index()->mutable_new_indices()->Add(added.begin(), added.end());
  transaction.mutable_create_index()->mutable_removed_indices()->Add(removed.begin(),
                                                                     removed.end());
  return transaction;
}

inline pb::Transaction append_of(const std::string& path, std::uint32_t id = 0) {
  pb::Transaction transaction;
  *transaction.mutable_append()->add_fragments() = whole_fragment(id, path);
  return transaction;
}

/// Commits to `head`, and keeps the last commit's warnings.
class IndexedTable : public ::testing::Test {
 protected:
  absl::Status commit(const pb::Transaction& transaction, const BuildOptions& options = {}) {
    ASSIGN_OR_RETURN(BuiltVersion built,
                     build_manifest_with_read_version(head, transaction, &head, options));
    head = std::move(built.version);
    warnings = std::move(built.warnings);
    return absl::OkStatus();
  }

  TableVersion head;
  Warnings warnings;
};

}  // namespace tiltyard::indices
