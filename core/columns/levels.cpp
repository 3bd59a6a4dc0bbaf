#include "core/columns/levels.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace tiltyard::core {
namespace {

enum LayerCode : std::uint8_t {
  kPresentItem = 1,
  kFullList = 2,
  kNullableItem = 3,
  kNullableList = 4,
  kEmptyableList = 5,
  kNullableEmptyableList = 6,
};

class Shredder {
 public:
  Shredder(const LevelScheme& scheme, ColumnPath values) : scheme_(&scheme), values_(values) {}

  /// Adds the entries for value `i` of the layer at `depth`.
  void add(std::size_t depth, std::size_t i, std::uint16_t repetition) {
    const LevelScheme::Layer& layer = scheme_->layers[depth];
    const Column& column = *values_[depth];
    if (!column.is_valid(i)) {
      add_entry(repetition, layer.null);
    } else if (depth + 1 == values_.size()) {
      add_entry(repetition, 0);
    } else if (!layer.is_list) {
      add(depth + 1, i, repetition);
    } else if (column.start(i) == column.ends[i]) {
      add_entry(repetition, layer.empty);
    } else if (depth + 2 == values_.size() && values_.back()->valid.empty()) {
      add_entry(repetition, 0);
      for (std::size_t item = column.start(i) + 1; item < column.ends[i]; ++item)
        add_entry(layer.inner_lists, 0);
    } else {
      for (std::size_t item = column.start(i); item < column.ends[i]; ++item)
        add(depth + 1, item, std::exchange(repetition, layer.inner_lists));
    }
  }

  Entries entries;

 private:
  void add_entry(std::uint16_t repetition, std::uint16_t definition) {
    ++entries.count;
    if (scheme_->lists > 0) entries.repetition.push_back(repetition);
    if (scheme_->last_definition > 0) entries.definition.push_back(definition);
  }

  const LevelScheme* scheme_;
  ColumnPath values_;
};

class Assembler {
 public:
  explicit Assembler(const LevelScheme& scheme) : columns(scheme.layers.size()), scheme_(&scheme) {
    for (std::size_t depth = 0; depth < scheme.layers.size(); ++depth) {
      if (scheme.layers[depth].is_list) list_depths_.push_back(depth);
    }
  }

  /// False if no sound page could have these entries.
  bool add_all(const Entries& entries) {
    // The two commonest shapes get loops of their own, without branches to mispredict.
    if (columns.size() == 1) return add_leaves(entries);
    if (columns.size() == 2 && scheme_->lists == 1) return add_lists_of_leaves(entries);
    for (std::size_t i = 0; i < entries.count; ++i) {
      if (!add(entries.repetition_at(i), entries.definition_at(i))) return false;
    }
    return true;
  }

  std::vector<Column> columns;

 private:
  bool add_leaves(const Entries& entries) {
    Column& leaf = columns.front() = {.length = entries.count, .valid = Validity(entries.count)};
    std::ranges::transform(entries.definition, leaf.valid.begin(), std::logical_not());
    return std::ranges::all_of(entries.repetition, std::logical_not()) &&
           are_known(entries.definition);
  }

  bool add_lists_of_leaves(const Entries& entries) {
    // Rows count from 1 here, so that an item before any row has a place to be written to.
    Column list{.valid = Validity(entries.count + 1),
                .ends = std::vector<std::uint32_t>(entries.count + 1)};
    Validity valid_items(entries.count);
    const LevelScheme scheme = *scheme_;
    const std::uint16_t null_list = scheme.layers.front().null;
    std::size_t rows = 0;
    std::size_t items = 0;
    std::size_t had_item = 0;
    std::size_t faults = 0;
    for (std::size_t i = 0; i < entries.count; ++i) {
      const std::uint16_t repetition = entries.repetition_at(i);
      const std::uint16_t definition = entries.definition_at(i);
      const std::size_t has_item = scheme.has_slot(definition) ? 1 : 0;
      // An entry begins a row, or else is an item that follows an item.
      faults += (repetition | (had_item & has_item)) == 1 ? 0 : 1;
      rows += repetition & 1;
      valid_items[items] = definition == 0 ? 1 : 0;
      items += had_item = has_item;
      list.ends[rows] = items;
      list.valid[rows] = has_item | (definition != null_list ? 1 : 0);
    }
    columns.front() = {.length = rows,
                       .valid = Validity(list.valid.data() + 1, list.valid.data() + 1 + rows),
                       .ends = std::vector(list.ends.data() + 1, list.ends.data() + 1 + rows)};
    valid_items.resize(items);
    columns.back() = {.length = items, .valid = std::move(valid_items)};
    return faults == 0 && are_known(entries.definition);
  }

  bool are_known(const Levels& definitions) const {
    return definitions.empty() || std::ranges::max(definitions) <= scheme_->last_definition;
  }

  /// False if no sound page could have this entry next.
  bool add(std::uint16_t repetition, std::uint16_t definition) {
    if (repetition > scheme_->lists || scheme_->lists - repetition > open_lists_) return false;
    open_lists_ = scheme_->lists - repetition;
    std::size_t depth = 0;
    if (open_lists_ > 0) {
      depth = list_depths_[open_lists_ - 1] + 1;
      ++columns[depth - 1].ends.back();
    }
    bool is_null = false;
    for (; depth < columns.size(); ++depth) {
      const LevelScheme::Layer& layer = scheme_->layers[depth];
      Column& column = columns[depth];
      is_null = is_null || (definition != 0 && definition == layer.null);
      column.valid.push_back(is_null ? 0 : 1);
      ++column.length;
      if (!layer.is_list) continue;
      const bool has_item = !is_null && (definition == 0 || definition != layer.empty);
      column.ends.push_back(column.start(column.length - 1) + (has_item ? 1 : 0));
      if (!has_item) return true;
      ++open_lists_;
    }
    return is_null || definition == 0;
  }

  const LevelScheme* scheme_;
  std::vector<std::size_t> list_depths_;
  /// The lists, from the top, in which the last entry was an item.
  int open_lists_ = 0;
};

}  // namespace

absl::StatusOr<LevelScheme> LevelScheme::parse(std::span<const std::uint32_t> codes,
                                               TypePath path) {
  if (codes.size() != path.size()) return corrupt("a page is not nested as its column is");
  LevelScheme scheme{.layers = std::vector<Layer>(codes.size())};
  std::size_t depth = codes.size();
  for (const std::uint32_t code : codes) {
    Layer& layer = scheme.layers[--depth];
    layer.is_list = code != kPresentItem && code != kNullableItem;
    if (code < kPresentItem || code > kNullableEmptyableList ||
        layer.is_list != (path[depth]->shape == ColumnType::Shape::kList)) {
      return corrupt("a page is not nested as its column is");
    }
    if (code == kNullableItem || code == kNullableList || code == kNullableEmptyableList)
      layer.null = ++scheme.last_definition;
    if (code == kEmptyableList || code == kNullableEmptyableList)
      layer.empty = ++scheme.last_definition;
    layer.inner_lists = scheme.lists;
    if (layer.is_list) ++scheme.lists;
    if (scheme.lists == 0) scheme.last_with_slot = scheme.last_definition;
  }
  return scheme;
}

std::vector<std::uint32_t> LevelScheme::codes_for(TypePath path, ColumnPath values) {
  std::vector<std::uint32_t> codes;
  for (std::size_t depth = path.size(); depth-- > 0;) {
    // Lance 0.38 misreads the null items of a list that is declared never null or empty.
    if (path[depth]->shape == ColumnType::Shape::kList) {
      codes.push_back(kNullableEmptyableList);
    } else {
      codes.push_back(values[depth]->valid.empty() ? kPresentItem : kNullableItem);
    }
  }
  return codes;
}

Entries shred_rows(const LevelScheme& scheme, ColumnPath values, std::size_t first,
                   std::size_t count) {
  if (scheme.last_definition == 0 && scheme.lists == 0) return {.count = count};
  if (values.size() == 1) {
    Entries entries{.count = count, .definition = Levels(count)};
    std::ranges::transform(std::span(values.front()->valid).subspan(first, count),
                           entries.definition.begin(), std::logical_not());
    return entries;
  }
  Shredder shredder(scheme, values);
  for (std::size_t row = first; row < first + count; ++row) shredder.add(0, row, scheme.lists);
  return std::move(shredder.entries);
}

absl::StatusOr<std::vector<Column>> assemble_layers(const LevelScheme& scheme,
                                                    const Entries& entries, Column slots,
                                                    ByteBudget& budget) {
  const auto contradiction = [] { return corrupt("a page's levels contradict each other"); };
  for (const Levels* levels : {&entries.repetition, &entries.definition}) {
    if (!levels->empty() && levels->size() != entries.count) return contradiction();
  }
  Assembler assembler(scheme);
  std::vector<Column>& columns = assembler.columns;
  if (scheme.lists == 0 && entries.definition.empty()) {
    for (Column& column : columns) column.length = entries.count;
  } else {
    RETURN_IF_ERROR(
        budget.take(entries.count, columns.size() + (scheme.lists * sizeof(std::uint32_t))));
    if (!assembler.add_all(entries)) return contradiction();
  }
  if (columns.back().length != slots.length) return contradiction();
  slots.valid = std::move(columns.back().valid);
  columns.back() = std::move(slots);
  return std::move(columns);
}

}  // namespace tiltyard::core
