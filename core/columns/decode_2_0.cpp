#include <limits>
#include <utility>

#include "core/base/bytes.h"
#include "core/columns/format_2_0.h"
#include "core/columns/value_encodings.h"

namespace tiltyard::core {
namespace {

/// Each method decodes `count` values.
class ArrayReader {
 public:
  ArrayReader(const StoredPage& page, ByteBudget& budget) : page_(&page), budget_(&budget) {}

  absl::StatusOr<Column> read(const pb::ArrayEncoding& encoding, const ColumnType& type,
                              std::uint64_t count) {
    using Shape = ColumnType::Shape;
    if (encoding.has_nullable() && type.is_leaf())
      return nullable(encoding.nullable(), type, count);
    if (encoding.has_flat() && type.width > 0) return flat(encoding.flat(), type, count);
    if (encoding.has_vector() && type.dimension > 0) return vectors(encoding.vector(), type, count);
    if (type.shape == Shape::kBytes && encoding.has_binary())
      return binary(encoding.binary(), count);
    if (type.shape == Shape::kBytes && encoding.has_dictionary())
      return dictionary(encoding.dictionary(), type, count);
    if (type.shape == Shape::kList && encoding.has_list()) return list(encoding.list(), count);
    if (type.shape == Shape::kStruct && encoding.has_plain_struct()) {
      RETURN_IF_ERROR(budget_->take(count));
      return Column{.length = count};
    }
    return unsupported_encoding(encoding, encoding.encoding_case());
  }

 private:
  absl::StatusOr<Column> nullable(const pb::ArrayEncoding::Nullable& encoding,
                                  const ColumnType& type, std::uint64_t count) {
    if (encoding.has_all()) return null_values(type, count, *budget_);
    if (!encoding.has_some()) return read(encoding.none().values(), type, count);
    static const ColumnType flag{.shape = ColumnType::Shape::kBool, .width = 1};
    ASSIGN_OR_RETURN(const Column flags, read(encoding.some().validity(), flag, count));
    ASSIGN_OR_RETURN(Column values, read(encoding.some().values(), type, count));
    values.valid.resize(count, 1);
    for (std::size_t i = 0; i < count; ++i) values.valid[i] &= flags.data[i];
    return values;
  }

  absl::StatusOr<std::string_view> buffer_of(const pb::ArrayEncoding::Flat& flat) const {
    const std::string& scheme = flat.compression().scheme();
    if (flat.has_compression() && scheme != "none") return unsupported("a compressed page of 2.0");
    if (flat.buffer().owner() != 0) return unsupported("a buffer that lies outside its page");
    if (flat.buffer().index() >= page_->buffers.size()) return corrupt("a page lacks a buffer");
    return page_->buffers[flat.buffer().index()];
  }

  absl::StatusOr<Column> flat(const pb::ArrayEncoding::Flat& encoding, const ColumnType& type,
                              std::uint64_t count) {
    ASSIGN_OR_RETURN(const std::string_view bytes, buffer_of(encoding));
    return flat_values(encoding.bits(), type, bytes, count, *budget_);
  }

  absl::StatusOr<Column> vectors(const pb::ArrayEncoding::Vector& encoding, const ColumnType& type,
                                 std::uint64_t count) {
    if (encoding.dimension() != type.dimension)
      return corrupt("its vectors have %d items, not %d", encoding.dimension(), type.dimension);
    ASSIGN_OR_RETURN(Column items,
                     read(encoding.items(), ColumnType::of_width(type.width / type.dimension),
                          count * type.dimension));
    return Column{
        .length = count, .valid_items = std::move(items.valid), .data = std::move(items.data)};
  }

  absl::StatusOr<Column> ranges(const pb::ArrayEncoding& encoding, std::uint64_t null_mark,
                                std::uint64_t count) {
    ASSIGN_OR_RETURN(const Column stored, read(encoding, ColumnType::of_width(8), count));
    Column column{
        .length = count, .valid = Validity(count), .ends = std::vector<std::uint32_t>(count)};
    for (std::size_t i = 0; i < count; ++i) {
      auto end = load<std::uint64_t>(stored.data, 8 * i);
      column.valid[i] = end < null_mark ? 1 : 0;
      if (end >= null_mark) end -= null_mark;
      if (end < column.start(i) || end >= null_mark ||
          end > std::numeric_limits<std::uint32_t>::max())
        return corrupt("a page's offsets are out of order or range");
      column.ends[i] = end;
    }
    return column;
  }

  absl::StatusOr<Column> binary(const pb::ArrayEncoding::Binary& encoding, std::uint64_t count) {
    ASSIGN_OR_RETURN(Column column, ranges(encoding.ends(), encoding.null_mark(), count));
    ASSIGN_OR_RETURN(Column bytes,
                     read(encoding.data(), ColumnType::of_width(1), column.start(count)));
    column.data = std::move(bytes.data);
    return column;
  }

  absl::StatusOr<Column> list(const pb::ArrayEncoding::List& encoding, std::uint64_t count) {
    ASSIGN_OR_RETURN(Column column, ranges(encoding.ends(), encoding.null_mark(), count));
    if (column.start(count) != encoding.items())
      return corrupt("a page miscounts its lists' items");
    return column;
  }

  absl::StatusOr<Column> dictionary(const pb::ArrayEncoding::Dictionary& encoding,
                                    const ColumnType& type, std::uint64_t count) {
    const ColumnType index = ColumnType::of_width(1);
    ASSIGN_OR_RETURN(const Column indices, read(encoding.indices(), index, count));
    ASSIGN_OR_RETURN(Column items, read(encoding.items(), type, encoding.size()));
    Column entries = Column::nulls(type, 1);
    entries.append(type, std::move(items));
    return look_up_values(type, entries, index, indices, *budget_);
  }

  const StoredPage* page_;
  ByteBudget* budget_;
};

}  // namespace

absl::StatusOr<Column> decode_page_2_0(const ColumnType& type, const StoredPage& page,
                                       ByteBudget& budget) {
  pb::ArrayEncoding encoding;
  RETURN_IF_ERROR(decode_encoding(page, kArrayEncodingType, encoding));
  return ArrayReader(page, budget).read(encoding, type, page.length);
}

}  // namespace tiltyard::core
