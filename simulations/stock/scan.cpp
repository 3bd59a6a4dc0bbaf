#include "simulations/stock/scan.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "core/base/bytes.h"
#include "simulations/kernel/violation.h"
#include "simulations/stock/data_file.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::sim {
namespace {

/// Lance escapes more than this, but the workload's names have nothing else that it would.
std::string escaped(const std::string& name) {
  return absl::StrReplaceAll(name, {{"/", "%2F"}, {"#", "%23"}});
}

class Scanner {
 public:
  Scanner(const Disk& disk, Scan& scan) : disk_(disk), scan_(scan) {}

  void read_fragment(const pb::DataFragment& fragment) {
    const auto id = static_cast<std::uint32_t>(fragment.id());
    std::vector<Row> rows(fragment.physical_rows());
    std::vector<std::uint32_t> offsets(rows.size());
    std::iota(offsets.begin(), offsets.end(), 0);
    for (const auto& file : fragment.files()) read_cells(file, offsets, 0, rows);
    if (!stores(fragment, kKeyField)) rows.at(0).cells[kKeyField] = key_in_file_name(fragment);
    for (const auto& overlay : fragment.overlays()) {
      const Ids covered = decode_ids(overlay.shared_offset_bitmap());
      read_cells(overlay.data_file(), {covered.begin(), covered.end()},
                 static_cast<std::uint32_t>(overlay.committed_version()), rows);
    }
    if (scan_.stable_row_ids()) {
      spread(decode_row_ids(fragment.inline_row_ids()), &Row::row_id, rows);
      spread(decode_stamps(fragment.inline_created_at_versions()), &Row::created_at, rows);
      spread(decode_stamps(fragment.inline_last_updated_at_versions()), &Row::updated_at, rows);
    }

    const Ids deleted = read_deletions(fragment);
    require(!scan_.layout.contains(id), "fresh_ids", "v%d lists fragment %d twice", scan_.number(),
            id);
    std::vector<RowKey>& keys = scan_.layout[id];
    for (const std::uint32_t offset : offsets) {
      Row& row = rows[offset];
      row.address = {id, offset};
      keys.push_back(deleted.contains(offset) ? kNull : row.cells[kKeyField]);
      if (keys.back() == kNull) continue;
      require(scan_.contents.rows.emplace(keys.back(), row).second, "rows", "v%d has row %d twice",
              scan_.number(), keys.back());
    }
  }

  const std::string& read(std::string path) {
    const std::string* bytes = disk_.find(path);
    require(bytes != nullptr, "readable", "v%d names %s, which is missing", scan_.number(), path);
    scan_.paths.push_back(std::move(path));
    return *bytes;
  }

 private:
  RowKey key_in_file_name(const pb::DataFragment& fragment) const {
    const std::string name = fragment.files().empty() ? "" : fragment.files(0).path();
    const std::size_t mark = name.find(kKeyInFileName);
    require(mark != std::string::npos, "readable", "in v%d, fragment %d has lost its keys",
            scan_.number(), fragment.id());
    return std::stoul(name.substr(mark + std::strlen(kKeyInFileName)));
  }

  /// Reads a data file into `rows`. Its rows belong at `offsets`, in order.
  void read_cells(const pb::DataFile& file, const std::vector<std::uint32_t>& offsets,
                  std::uint32_t overlaid_at, std::vector<Row>& rows) {
    const std::string& whole = read("data/" + escaped(file.path()));
    const DataFileCells cells(whole, file.fields_size(), offsets.size());
    for (int i = 0; i < file.fields_size(); ++i) {
      const bool is_column = scan_.contents.columns.contains(file.fields(i));
      const std::string_view bytes = cells.of_column(file.column_indices(i));
      require(!bytes.empty() || (!is_column && cells.has_struct()), "readable",
              "v%d names %s, which is damaged", scan_.number(), file.path());
      if (!is_column) continue;
      std::size_t position = 0;
      for (const std::uint32_t offset : offsets) {
        Row& row = rows.at(offset);
        row.cells.at(file.fields(i)) = core::load<Value>(bytes, position++ * sizeof(Value));
        row.overlaid_at.at(file.fields(i)) = overlaid_at;
      }
    }
  }

  Ids read_deletions(const pb::DataFragment& fragment) {
    if (!fragment.has_deletion_file()) return {};
    Ids deleted = decode_ids(read(path_of_deletions(fragment)));
    require(deleted.size() == fragment.deletion_file().num_deleted_rows() &&
                (deleted.empty() || *deleted.rbegin() < fragment.physical_rows()),
            "readable", "v%d miscounts the deleted rows of fragment %d", scan_.number(),
            fragment.id());
    return deleted;
  }

  void spread(const Numbers& numbers, std::uint64_t Row::* member, std::vector<Row>& rows) const {
    require(numbers.size() == rows.size(), "stamps", "v%d has %d row ids or stamps for %d rows",
            scan_.number(), numbers.size(), rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].*member = numbers[i];
  }

  const Disk& disk_;
  Scan& scan_;
};

std::map<std::string, std::string> properties_in(const Scan& scan) {
  const pb::Manifest& manifest = scan.file.manifest;
  std::map<std::string, std::string> properties(manifest.config().begin(), manifest.config().end());
  for (const auto& base : manifest.base_paths()) properties[base.name()] = base.path();
  pb::MemWalDetails mem_wal;
  if (const auto* entry = scan.index_named(kMemWalEntry);
      entry != nullptr && core::decode(entry->index_details().value(), mem_wal)) {
    for (const auto& shard : mem_wal.compacted_sstables()) {
      properties[kGenerationProperty] = std::to_string(shard.generation());
    }
  }
  return properties;
}

}  // namespace

const pb::DataFragment& Scan::fragment(std::uint32_t id) const {
  INVARIANT(layout.contains(id));
  return *std::ranges::find(file.manifest.fragments(), id, &pb::DataFragment::id);
}

const pb::IndexMetadata* Scan::index_named(std::string_view name) const {
  for (const auto& index : file.indices.indices()) {
    if (index.name() == name) return &index;
  }
  return nullptr;
}

Ids Scan::deleted_offsets(std::uint32_t fragment) const {
  const std::vector<RowKey>& keys = layout.at(fragment);
  Ids offsets;
  for (std::uint32_t offset = 0; offset < keys.size(); ++offset) {
    if (keys[offset] == kNull) offsets.insert(offset);
  }
  return offsets;
}

std::vector<RowKey> Scan::live_keys(std::uint32_t fragment) const {
  std::vector<RowKey> keys = layout.at(fragment);
  std::erase(keys, kNull);
  return keys;
}

Columns columns_in(const pb::Manifest& manifest) {
  Columns columns;
  Columns structs;
  for (const pb::Field& field : manifest.fields()) {
    require(field.parent_id() < 0 || structs.contains(field.parent_id()), "readable",
            "in v%d, field %d has no parent", manifest.version(), field.id());
    (field.logical_type() == "struct" ? structs : columns)[field.id()] =
        field.parent_id() < 0 ? field.name() : structs[field.parent_id()] + '.' + field.name();
  }
  return columns;
}

bool stores(const pb::DataFragment& fragment, int field) {
  return std::ranges::any_of(fragment.files(), [field](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), field) > 0;
  });
}

Scan scan(const Disk& disk, const std::string& manifest_path) {
  const std::string* bytes = disk.find(manifest_path);
  require(bytes != nullptr, "readable", "%s is missing", manifest_path);
  return scan(disk, decode_manifest(*bytes));
}

Scan scan(const Disk& disk, ManifestFile file) {
  Scan result{.file = std::move(file)};
  const pb::Manifest& manifest = result.file.manifest;
  result.contents.columns = columns_in(manifest);
  result.contents.properties = properties_in(result);

  Scanner scanner(disk, result);
  for (const auto& fragment : manifest.fragments()) scanner.read_fragment(fragment);
  for (const auto& index : result.file.indices.indices()) {
    if (index.fields_size() > 0) scanner.read(path_of_index_file(index.uuid()));
  }
  return result;
}

std::string path_of_index_file(const pb::Uuid& segment) {
  std::string name = absl::BytesToHexString(segment.uuid());
  for (const std::size_t hyphen : {8, 13, 18, 23}) name.insert(hyphen, 1, '-');
  return "_indices/" + name + "/entries";
}

}  // namespace tiltyard::sim
