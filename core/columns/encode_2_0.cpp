#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/columns/dictionary.h"
#include "core/columns/format_2_0.h"

namespace tiltyard::core {
namespace {

/// Buffers are numbered in the order in which the encoding mentions them.
class ArrayWriter {
 public:
  explicit ArrayWriter(Pages pages) : pages_(pages) {}

  void write(const ColumnType& type, const Column& column, pb::ArrayEncoding& encoding) {
    switch (type.shape) {
      case ColumnType::Shape::kBool:
        flat(1, pack_bitmap(column.data), nullable(column.valid, encoding));
        return;
      case ColumnType::Shape::kFixed:
        fixed(type, column, nullable(column.valid, encoding));
        return;
      case ColumnType::Shape::kBytes:
        if (!try_dictionary(type, column, encoding)) variable(column, encoding);
        return;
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

  void variable(const Column& column, pb::ArrayEncoding& encoding) {
    pb::ArrayEncoding::Binary& binary = *encoding.mutable_binary();
    binary.set_null_mark(ends(column, *binary.mutable_ends()));
    flat(8, column.data, *binary.mutable_data());
  }

  /// That is all the compression that this format has, and Lance reads it only for `string`.
  bool try_dictionary(const ColumnType& type, const Column& column, pb::ArrayEncoding& encoding) {
    if (pages_ == Pages::kPlain || !type.is_text() || type.is_large()) return false;
    const std::optional<Dictionary> found = Dictionary::of(
        type, column, 0, column.length, std::min<std::size_t>(column.length / 2, 255));
    if (!found || column.length == 0) return false;
    std::string indices(column.length, '\0');
    for (std::size_t i = 0; i < column.length; ++i) {
      if (column.is_valid(i))
        indices[i] = static_cast<char>(load<std::uint32_t>(found->indices.data, 4 * i) + 1);
    }
    pb::ArrayEncoding::Dictionary& dictionary = *encoding.mutable_dictionary();
    flat(8, std::move(indices), nullable({}, *dictionary.mutable_indices()));
    variable(found->items, *dictionary.mutable_items());
    dictionary.set_size(found->items.length);
    return true;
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

  Pages pages_;
};

}  // namespace

void encode_2_0(const ColumnType& type, const Column& column, Pages pages, NewColumns& columns) {
  ArrayWriter writer(pages);
  pb::ArrayEncoding encoding;
  writer.write(type, column, encoding);
  columns.emplace_back().push_back({column.length, encode(encoding), std::move(writer.buffers)});
  for (std::size_t i = 0; i < type.children.size(); ++i)
    encode_2_0(type.children[i], column.children[i], pages, columns);
}

}  // namespace tiltyard::core
