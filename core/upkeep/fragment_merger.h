// Decodes the live rows of fragments, and encodes them in the same order as one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/columns/batch.h"
#include "core/format/bitmap.h"
#include "core/format/data_file.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

struct MergedFragment {
  /// It keeps the order of rows, so the builder carries their ids and stamps over.
  pb::Rewrite rewrite;
  NewFile file;
};

class FragmentMerger {
 public:
  /// Unsupported if the table has a type of column or a file version that cannot be written here.
  /// A fragment whose live values take half of `max_bytes` is full.
  static absl::StatusOr<FragmentMerger> for_table(const pb::Manifest& header,
                                                  std::size_t max_bytes);

  /// `files` are the contents of the fragment's data files, in its order. A column that it lacks is
  /// null in its rows. Returns false if it is full. It has then not been added, nor after an error.
  absl::StatusOr<bool> add(const pb::DataFragment& fragment,
                           std::span<const std::string_view> files, const Bitmap& live);

  const pb::RewriteGroup& group() const { return group_; }
  /// The memory that the values take.
  std::size_t bytes() const;

  /// There must be a row. The file's name depends on `seed` alone.
  MergedFragment finish(std::string_view seed) &&;

 private:
  /// The top-level columns of one file, and their places in the table's.
  struct FileColumns {
    ColumnType type;
    std::vector<std::size_t> places;
  };

  FragmentMerger(ColumnType row, DataFileVersion version, std::size_t max_bytes);
  const FileColumns& columns_of(const pb::DataFile& file);
  absl::Status add_file(const pb::DataFile& file, std::string_view bytes, std::uint64_t rows,
                        std::map<std::size_t, Column>& columns);

  /// A column is empty until a fragment has it. Only then are its nulls filled in.
  Batch rows_;
  DataFileVersion version_;
  std::size_t max_bytes_;
  pb::RewriteGroup group_;
  /// By the fields that a file lists.
  std::map<FieldIds, FileColumns> layouts_;
};

}  // namespace tiltyard::core
