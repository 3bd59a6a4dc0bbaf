// How formats 2.1 and later store nesting. Only leaves have columns, and each leaf repeats the
// nulls and lengths of all that is above it.
//
// A page is a sequence of entries. An entry's definition level is 0 for a value, and otherwise says
// which layer is null or empty. Its repetition level says how many lists, counted from the leaf, it
// begins. An entry has a slot among the page's values unless it stands for a list without items, or
// for a null above a list.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"
#include "core/columns/column.h"

namespace tiltyard::core {

using Levels = std::vector<std::uint16_t>;
/// The types from a top-level column down to one leaf.
using TypePath = std::span<const ColumnType* const>;
/// The values along such a path.
using ColumnPath = std::span<const Column* const>;

/// What each level means on one page.
struct LevelScheme {
  struct Layer {
    bool is_list = false;
    /// The definition levels that say so. 0 if the layer never is.
    std::uint16_t null = 0;
    std::uint16_t empty = 0;
    /// The lists below it.
    std::uint16_t inner_lists = 0;
  };

  /// `codes` are a page's `layers`, which go from the leaf outward.
  static absl::StatusOr<LevelScheme> parse(std::span<const std::uint32_t> codes, TypePath path);
  /// The codes for pages of these values.
  static std::vector<std::uint32_t> codes_for(TypePath path, ColumnPath values);

  bool has_slot(std::uint16_t definition) const { return definition <= last_with_slot; }

  /// From the top down, like a path.
  std::vector<Layer> layers;
  /// The repetition level that begins a row.
  std::uint16_t lists = 0;
  std::uint16_t last_definition = 0;
  std::uint16_t last_with_slot = 0;
};

/// Either kind of level is empty if all are 0.
struct Entries {
  std::uint16_t repetition_at(std::size_t i) const {
    return repetition.empty() ? 0 : repetition[i];
  }
  std::uint16_t definition_at(std::size_t i) const {
    return definition.empty() ? 0 : definition[i];
  }

  std::size_t count = 0;
  Levels repetition;
  Levels definition;
};

/// The entries of some rows, whose values are in their normal form. Their slots are consecutive
/// values of the leaf. Each kind of level is there exactly if the scheme has any.
Entries shred_rows(const LevelScheme& scheme, ColumnPath values, std::size_t first,
                   std::size_t count);

/// Undoes that, for any entries. Gives a column for each layer, without children. The last is
/// `slots`, with its validity set.
absl::StatusOr<std::vector<Column>> assemble_layers(const LevelScheme& scheme,
                                                    const Entries& entries, Column slots,
                                                    ByteBudget& budget);

}  // namespace tiltyard::core
