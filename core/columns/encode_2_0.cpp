#include <utility>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/columns/format_2_0.h"

namespace tiltyard::core {
namespace {

/// Buffers are numbered in the order in which the encoding mentions them.
class ArrayWriter {
 public:
  void write(const ColumnType& type, const Column& column, pb::ArrayEncoding& encoding) {
    switch (type.shape) {
      case ColumnType::Shape::kBool:
        flat(1, pack_bitmap(column.data), nullable(column.valid, encoding));
        return;
      case ColumnType::Shape::kFixed:
        fixed(type, column, nullable(column.valid, encoding));
        return;
      case ColumnType::Shape::kBytes: {
        pb::ArrayEncoding::Binary& binary = *encoding.mutable_binary();
        binary.set_null_mark(ends(column, *binary.mutable_ends()));
        flat(8, column.data, *binary.mutable_data());
        return;
      }
      case ColumnType::Shape::kList: {
        pb::ArrayEncoding::List& list = *encoding.mutable_list();
        list.set_null_mark(ends(column, *list.mutable_ends()));
        list.set_items(column.start(column.length));
        return;
      }
      case ColumnType::Shape::kStruct:
        INVARIANT(column.valid.empty());
        encoding.mutable_plain_struct();
    }
  }

  std::vector<std::string> buffers;

 private:
  void flat(std::uint64_t bits, std::string bytes, pb::ArrayEncoding& encoding) {
    encoding.mutable_flat()->set_bits(bits);
    encoding.mutable_flat()->mutable_buffer()->set_index(buffers.size());
    buffers.push_back(std::move(bytes));
  }

  /// Returns the place for the encoding of the values.
  pb::ArrayEncoding& nullable(const Validity& valid, pb::ArrayEncoding& encoding) {
    if (valid.empty()) return *encoding.mutable_nullable()->mutable_none()->mutable_values();
    auto& some = *encoding.mutable_nullable()->mutable_some();
    flat(1, pack_bitmap(valid, 0, valid.size()), *some.mutable_validity());
    return *some.mutable_values();
  }

  void fixed(const ColumnType& type, const Column& column, pb::ArrayEncoding& encoding) {
    if (type.dimension == 0) {
      flat(std::uint64_t{8} * type.width, column.data, encoding);
      return;
    }
    encoding.mutable_vector()->set_dimension(type.dimension);
    flat(std::uint64_t{8} * type.width / type.dimension, column.data,
         nullable(column.valid_items, *encoding.mutable_vector()->mutable_items()));
  }

  /// Returns the mark that it added to the ends of nulls.
  std::uint64_t ends(const Column& column, pb::ArrayEncoding& encoding) {
    const std::uint64_t null_mark = std::uint64_t{column.start(column.length)} + 1;
    std::string bytes;
    bytes.reserve(8 * column.length);
    for (std::size_t i = 0; i < column.length; ++i)
      append_integer<std::uint64_t>(bytes, column.ends[i] + (column.is_valid(i) ? 0 : null_mark));
    flat(64, std::move(bytes), nullable({}, encoding));
    return null_mark;
  }
};

}  // namespace

void encode_2_0(const ColumnType& type, const Column& column, NewColumns& columns) {
  ArrayWriter writer;
  pb::ArrayEncoding encoding;
  writer.write(type, column, encoding);
  columns.emplace_back().push_back({column.length, encode(encoding), std::move(writer.buffers)});
  for (std::size_t i = 0; i < type.children.size(); ++i)
    encode_2_0(type.children[i], column.children[i], columns);
}

}  // namespace tiltyard::core
