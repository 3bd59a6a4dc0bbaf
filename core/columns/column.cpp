#include "core/columns/column.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

using Shape = ColumnType::Shape;

std::uint32_t checked_end(std::size_t end) {
  INVARIANT(end <= std::numeric_limits<std::uint32_t>::max());
  return static_cast<std::uint32_t>(end);
}

void clear_if_all_present(Validity& validity) {
  if (std::ranges::find(validity, 0) == validity.end()) validity.clear();
}

void zero_nulls(const Validity& valid, std::size_t width, std::string& data) {
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] == 0) std::fill_n(&data[i * width], width, '\0');
  }
}

void normalize_fixed(const ColumnType& type, Column& column) {
  zero_nulls(column.valid, type.width, column.data);
  if (column.valid_items.empty()) return;
  for (std::size_t i = 0; i < column.valid.size(); ++i) {
    if (column.valid[i] == 0)
      std::fill_n(&column.valid_items[i * type.dimension], type.dimension, 1);
  }
  clear_if_all_present(column.valid_items);
  zero_nulls(column.valid_items, type.width / type.dimension, column.data);
}

void empty_nulls(const ColumnType& type, Column& column) {
  bool hides_something = false;
  for (std::size_t i = 0; i < column.valid.size(); ++i)
    hides_something |= column.valid[i] == 0 && column.start(i) != column.ends[i];
  if (!hides_something) return;
  const Column null = Column::nulls(type, 1);
  Column kept = Column::empty(type);
  for (std::size_t i = 0; i < column.length; ++i) {
    kept.append(type, column.is_valid(i) ? column : null, column.is_valid(i) ? i : 0, 1);
  }
  column = std::move(kept);
}

void inherit_nulls(const Validity& parent, Column& member) {
  if (parent.empty()) return;
  member.valid.resize(member.length, 1);
  for (std::size_t i = 0; i < member.length; ++i) member.valid[i] &= parent[i];
}

}  // namespace

Column Column::empty(const ColumnType& type) { return nulls(type, 0); }

Column Column::nulls(const ColumnType& type, std::size_t count) {
  Column column{.length = count, .valid = Validity(count, 0)};
  column.data.resize(count * type.width);
  if (type.shape == Shape::kBytes || type.shape == Shape::kList) column.ends.resize(count);
  for (const ColumnType& child : type.children)
    column.children.push_back(nulls(child, type.shape == Shape::kList ? 0 : count));
  return column;
}

void Column::append(const ColumnType& type, const Column& from, std::size_t first,
                    std::size_t count) {
  INVARIANT(first <= from.length && count <= from.length - first);
  append_validity(valid, length, from.valid, first, count);
  append_validity(valid_items, length * type.dimension, from.valid_items, first * type.dimension,
                  count * type.dimension);
  if (type.shape == Shape::kStruct) {
    for (std::size_t i = 0; i < type.children.size(); ++i)
      children[i].append(type.children[i], from.children[i], first, count);
  } else if (type.width > 0) {
    data.append(from.data, first * type.width, count * type.width);
  } else {
    const std::uint32_t source = from.start(first);
    const std::uint32_t size = from.start(first + count) - source;
    const std::uint32_t target = checked_end(std::size_t{start(length)} + size) - size;
    ends.resize(length + count);
    for (std::size_t i = 0; i < count; ++i)
      ends[length + i] = from.ends[first + i] - source + target;
    if (type.shape == Shape::kBytes) {
      data.append(from.data, source, size);
    } else {
      children.front().append(type.children.front(), from.children.front(), source, size);
    }
  }
  length += count;
}

void Column::append(const ColumnType& type, Column from) {
  if (length == 0) {
    *this = std::move(from);
  } else {
    append(type, from, 0, from.length);
  }
}

void Column::append_bytes(std::string_view bytes) {
  data += bytes;
  ends.push_back(checked_end(data.size()));
  ++length;
}

std::size_t Column::size_of(const ColumnType& type, std::size_t first, std::size_t count) const {
  if (type.width > 0) return count * type.width;
  std::size_t size = 0;
  if (type.shape == Shape::kStruct) {
    for (std::size_t i = 0; i < children.size(); ++i)
      size += children[i].size_of(type.children[i], first, count);
    return size;
  }
  size = start(first + count) - start(first);
  if (type.shape == Shape::kList)
    size = children.front().size_of(type.children.front(), start(first), size);
  return size + (count * sizeof(std::uint32_t));
}

void normalize(const ColumnType& type, Column& column) {
  clear_if_all_present(column.valid);
  if (type.width > 0) {
    normalize_fixed(type, column);
  } else if (type.shape != Shape::kStruct) {
    empty_nulls(type, column);
  }
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    if (type.shape == Shape::kStruct) inherit_nulls(column.valid, column.children[i]);
    normalize(type.children[i], column.children[i]);
  }
}

void append_validity(Validity& to, std::size_t length, const Validity& from, std::size_t first,
                     std::size_t count) {
  if (to.empty() && from.empty()) return;
  to.resize(length + count, 1);
  if (!from.empty()) std::copy_n(from.data() + first, count, to.data() + length);
}

Validity unpack_bitmap(std::string_view bytes, std::size_t first, std::size_t count) {
  INVARIANT(bitmap_bytes(first + count) <= bytes.size());
  Validity flags(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t bit = first + i;
    flags[i] = (static_cast<std::uint8_t>(bytes[bit / 8]) >> (bit % 8)) & 1;
  }
  return flags;
}

std::string pack_bitmap(std::string_view flags) {
  std::string bytes(bitmap_bytes(flags.size()), '\0');
  for (std::size_t i = 0; i < flags.size(); ++i)
    bytes[i / 8] = static_cast<char>(bytes[i / 8] | (flags[i] << (i % 8)));
  return bytes;
}

std::string pack_bitmap(const Validity& flags, std::size_t first, std::size_t count) {
  return pack_bitmap({reinterpret_cast<const char*>(flags.data()) + first, count});
}

}  // namespace tiltyard::core
