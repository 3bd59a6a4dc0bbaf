#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/columns/chunk_writer.h"
#include "core/columns/compression.h"
#include "core/columns/dictionary.h"
#include "core/columns/format_2_1.h"

namespace tiltyard::core {
namespace {

/// Lance's own rule for choosing full-zip.
constexpr std::size_t kWideValueBytes = 256;
constexpr std::size_t kAimedPageBytes = std::size_t{8} << 20;
/// Lance's own rule is also to leave shorter pages without a dictionary.
constexpr std::size_t kLeastDictionarySlots = 100;
constexpr std::size_t kMaxDictionaryItems = 100'000;
/// The limit of format 2.1, which serves 2.2 as well.
constexpr std::size_t kMaxChunkBytes = std::size_t{32} * 1024;
/// As many as could fit with plain levels. Packed ones could overflow the count in the header.
constexpr std::size_t kMaxChunkEntries = kMaxChunkBytes / 2;
/// So many entries, with their two levels each, fit a chunk with room to spare.
constexpr std::size_t kMaxSlotlessEntries = 4096;

std::string level_bytes(const Levels& levels, std::size_t first, std::size_t end) {
  return {reinterpret_cast<const char*>(levels.data() + first), 2 * (end - first)};
}

std::size_t stored_bytes(const NewPage& page) {
  std::size_t bytes = page.encoding.size();
  for (const std::string& buffer : page.buffers) bytes += buffer.size();
  return bytes;
}

/// One leaf, and all that is above it.
struct Leaf {
  Leaf(TypePath types, ColumnPath path)
      : type(*types.back()),
        values(*path.back()),
        path(path),
        codes(LevelScheme::codes_for(types, path)),
        scheme(LevelScheme::parse(codes, types).value()) {}

  /// The place among `values` of the row's first slot. `row` may be the number of rows.
  std::size_t first_slot(std::size_t row) const {
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
      if (scheme.layers[depth].is_list) row = path[depth]->start(row);
    }
    return row;
  }

  const ColumnType& type;
  const Column& values;
  ColumnPath path;
  std::vector<std::uint32_t> codes;
  LevelScheme scheme;
};

void for_each_leaf(const ColumnType& type, const Column& column,
                   const std::function<void(const Leaf&)>& visit,
                   std::vector<const ColumnType*> types = {},
                   std::vector<const Column*> path = {}) {
  types.push_back(&type);
  path.push_back(&column);
  if (type.is_leaf()) visit(Leaf(types, path));
  for (std::size_t i = 0; i < type.children.size(); ++i)
    for_each_leaf(type.children[i], column.children[i], visit, types, path);
}

/// Lays out some rows of a leaf as one page.
class PageWriter {
 public:
  PageWriter(const Leaf& leaf, std::size_t first_row, std::size_t rows, ChunkSizes sizes,
             Pages pages)
      : leaf_(leaf),
        type_(leaf.type),
        rows_(rows),
        first_slot_(leaf.first_slot(first_row)),
        end_slot_(leaf.first_slot(first_row + rows)),
        size_bytes_(sizes == ChunkSizes::kWide ? 4 : 2),
        compresses_(pages == Pages::kCompressed),
        entries_(shred_rows(leaf.scheme, leaf.path, first_row, rows)) {}

  /// Nothing if the values are bools, which full-zip cannot hold, and a chunk overflows.
  std::optional<NewPage> write() const {
    const bool is_bool = type_.shape == ColumnType::Shape::kBool;
    if (leaf_.path.size() == 1 && !entries_.definition.empty() &&
        std::ranges::count(entries_.definition, 0) == 0) {
      return constant({});
    }
    if (first_slot_ == end_slot_) {
      // Lance 0.38 fails on a constant page in which a row has several entries.
      if (!is_bool && entries_.count > rows_) return full_zip(Method::kPlain);
      return constant({level_bytes(entries_.repetition, 0, entries_.count),
                       level_bytes(entries_.definition, 0, entries_.count)});
    }
    std::optional<NewPage> page;
    if (compresses_ && !is_bool && type_.dimension == 0) page = compressed();
    if (!page && (!has_wide_value() || has_null_struct_above_a_list()))
      page = mini_block({type_, leaf_.values});
    if (!page && !is_bool) page = full_zip(Method::kPlain);
    return page;
  }

 private:
  using Method = ChunkValues::Method;

  /// The smallest page that is worth its cost, or nothing if that is a plain one. Bit packing and
  /// dictionaries are scanned as fast as plain values. zstd is not, so it is kept for where Lance
  /// has an encoding that we lack: FSST for text, run lengths, and dictionaries of numbers.
  std::optional<NewPage> compressed() const {
    std::optional<NewPage> best;
    const std::size_t bits_per_entry =
        level_bits(leaf_.scheme.lists) + level_bits(leaf_.scheme.last_definition);
    const auto levels = static_cast<double>(bitmap_bytes(entries_.count * bits_per_entry));
    double best_bytes = static_cast<double>(value_bytes()) + levels;
    const auto consider = [&](std::optional<NewPage> other, double worth = 1) {
      if (!other || static_cast<double>(stored_bytes(*other)) * worth >= best_bytes) return;
      best_bytes = static_cast<double>(stored_bytes(*other));
      best = std::move(other);
    };
    if (std::has_single_bit(type_.width) && type_.width <= 8)
      consider(mini_block({type_, leaf_.values, Method::kBitPacking}));

    const bool may_have_dictionary = lance_reads_a_dictionary();
    std::optional<Dictionary> dictionary = may_have_dictionary ? find_dictionary() : std::nullopt;
    if (dictionary) {
      const ColumnType indices = ColumnType::of_width(4);
      consider(mini_block({indices, dictionary->indices, Method::kBitPacking, first_slot_},
                          &dictionary->items));
    }
    constexpr double kWorthOfZstd = 1.2;
    if ((estimate_with_zstd() + levels) * kWorthOfZstd >= best_bytes) return best;
    if (type_.width > 0 && !may_have_dictionary) dictionary = find_dictionary();
    if (type_.width > 0 && !dictionary && !has_runs()) return best;
    std::optional<NewPage> zstd = mini_block({type_, leaf_.values, Method::kZstd});
    if (!zstd && type_.width == 0 && !has_null_struct_above_a_list())
      zstd = full_zip(Method::kZstd);
    consider(std::move(zstd), kWorthOfZstd);
    return best;
  }

  std::size_t value_bytes() const {
    return leaf_.values.size_of(type_, first_slot_, end_slot_ - first_slot_);
  }

  std::optional<Dictionary> find_dictionary() const {
    const std::size_t slots = end_slot_ - first_slot_;
    if (slots < kLeastDictionarySlots || (type_.width > 0 && type_.width < 8)) return std::nullopt;
    return Dictionary::of(type_, leaf_.values, first_slot_, slots,
                          std::min(slots / 2, kMaxDictionaryItems));
  }

  /// The bytes of the values after zstd, going by a few samples. 0 if the page is so small that
  /// trying all of it costs little more.
  double estimate_with_zstd() const {
    constexpr std::size_t kSamples = 3;
    constexpr std::size_t kLeastChunksPerSample = 8;
    const ChunkValues values{type_, leaf_.values, Method::kZstd};
    const std::size_t slots = end_slot_ - first_slot_;
    const std::size_t count = values.slots_from(first_slot_, end_slot_);
    if (slots < kSamples * kLeastChunksPerSample * count) return 0;
    double plain = 0;
    double compressed = 0;
    for (std::size_t sample = 0; sample < kSamples; ++sample) {
      const std::size_t first = first_slot_ + ((slots - count) * sample / (kSamples - 1));
      std::vector<std::string> buffers;
      values.add_buffers(first, count, buffers);
      plain += static_cast<double>(leaf_.values.size_of(type_, first, count));
      compressed += static_cast<double>(buffers.back().size());
    }
    return compressed / plain * static_cast<double>(value_bytes());
  }

  /// These are the types for which the Lances of that format write dictionaries like ours.
  bool lance_reads_a_dictionary() const {
    if (type_.width == 0) return !type_.is_large();
    return type_.width == 16 || (type_.width == 8 && size_bytes_ == 4);
  }

  bool has_runs() const {
    std::size_t repeats = 0;
    for (std::size_t slot = first_slot_ + 1; slot < end_slot_; ++slot)
      repeats +=
          leaf_.values.bytes_of(type_, slot) == leaf_.values.bytes_of(type_, slot - 1) ? 1 : 0;
    return 2 * repeats > end_slot_ - first_slot_;
  }

  bool has_null_items() const { return !leaf_.values.valid_items.empty(); }

  bool has_wide_value() const {
    if (type_.width > 0) return type_.width >= kWideValueBytes;
    for (std::size_t slot = first_slot_; slot < end_slot_; ++slot) {
      if (leaf_.values.ends[slot] - leaf_.values.start(slot) >= kWideValueBytes) return true;
    }
    return false;
  }

  /// Lance 0.38 cannot read that in full-zip.
  bool has_null_struct_above_a_list() const {
    return std::ranges::any_of(leaf_.scheme.layers, [](const LevelScheme::Layer& layer) {
      return !layer.is_list && layer.null != 0 && layer.inner_lists > 0;
    });
  }

  NewPage constant(std::vector<std::string> levels) const {
    pb::PageLayout layout;
    layout.mutable_constant()->mutable_layers()->Add(leaf_.codes.begin(), leaf_.codes.end());
    return {rows_, encode(layout), std::move(levels)};
  }

  /// The slots and the entries of one chunk.
  struct Chunk {
    std::size_t first_slot;
    std::size_t end_slot;
    std::size_t first_entry;
    std::size_t end_entry;
  };

  /// A chunk ends with the entry of its last slot, and the last chunk takes all that remain.
  Chunk chunk_after(const Chunk& previous, std::size_t slots) const {
    Chunk chunk{previous.end_slot, std::min(previous.end_slot + slots, end_slot_),
                previous.end_entry, entries_.count};
    if (chunk.end_slot == end_slot_) return chunk;
    chunk.end_entry = chunk.first_entry + slots;
    if (leaf_.scheme.lists == 0) return chunk;
    for (chunk.end_entry = chunk.first_entry; slots > 0; ++chunk.end_entry) {
      slots -= leaf_.scheme.has_slot(entries_.definition[chunk.end_entry]) ? 1 : 0;
    }
    return chunk;
  }

  std::size_t level_bits(std::size_t highest) const {
    return compresses_ ? std::bit_width(highest) : kPlainLevelBits;
  }

  /// Its sizes are right only if it has at most kMaxChunkBytes.
  std::string chunk_bytes(const Chunk& chunk, const ChunkValues& values) const {
    std::vector<std::string> parts;
    const auto add_levels = [&](const Levels& levels, std::size_t highest) {
      if (levels.empty()) return;
      parts.push_back(pack_levels(level_bytes(levels, chunk.first_entry, chunk.end_entry),
                                  level_bits(highest)));
    };
    add_levels(entries_.repetition, leaf_.scheme.lists);
    add_levels(entries_.definition, leaf_.scheme.last_definition);
    const std::size_t level_parts = parts.size();
    values.add_buffers(chunk.first_slot, chunk.end_slot - chunk.first_slot, parts);

    std::string bytes;
    append_unsigned(bytes, level_parts > 0 ? chunk.end_entry - chunk.first_entry : 0, 2);
    for (std::size_t i = 0; i < parts.size(); ++i)
      append_unsigned(bytes, parts[i].size(), i < level_parts ? 2 : size_bytes_);
    for (const std::string& part : parts) {
      bytes.resize(round_up(bytes.size(), kChunkAlignment));
      bytes += part;
    }
    bytes.resize(round_up(bytes.size(), kChunkAlignment));
    return bytes;
  }

  /// How many rows end in the chunk, and how many entries it has of a row that goes on.
  void add_to_repetition_index(const Chunk& chunk, std::string& index) const {
    // A row ends where the next begins, or with the page.
    const std::span next =
        std::span(entries_.repetition)
            .subspan(chunk.first_entry + 1,
                     std::min(chunk.end_entry, entries_.count - 1) - chunk.first_entry);
    const bool is_last = chunk.end_entry == entries_.count;
    const std::uint64_t ended = std::ranges::count(next, leaf_.scheme.lists) + (is_last ? 1 : 0);
    const std::uint64_t trailing =
        is_last ? 0
                : std::ranges::find(next.rbegin(), next.rend(), leaf_.scheme.lists) - next.rbegin();
    append_integer(index, ended);
    append_integer(index, trailing);
  }

  /// With a `dictionary`, the values are indices into it.
  std::optional<NewPage> mini_block(const ChunkValues& values,
                                    const Column* dictionary = nullptr) const {
    std::string words;
    std::string chunks;
    std::string repetition_index;
    for (Chunk chunk{.end_slot = first_slot_}; chunk.end_slot < end_slot_;) {
      const Chunk previous = chunk;
      std::string bytes;
      // Every chunk but the last has a power of two of slots, and Lance 13 refuses just one.
      std::size_t slots = values.slots_from(previous.end_slot, end_slot_);
      for (;; slots /= 2) {
        chunk = chunk_after(previous, slots);
        bytes = chunk_bytes(chunk, values);
        if (bytes.size() <= kMaxChunkBytes &&
            chunk.end_entry - chunk.first_entry <= kMaxChunkEntries)
          break;
        if (slots == 2) return std::nullopt;
      }
      const std::size_t log = chunk.end_slot == end_slot_ ? 0 : std::countr_zero(slots);
      append_unsigned(words, (((bytes.size() / kChunkAlignment) - 1) << kChunkLogBits) | log,
                      size_bytes_);
      chunks += bytes;
      if (leaf_.scheme.lists > 0) add_to_repetition_index(chunk, repetition_index);
    }

    pb::PageLayout layout;
    pb::PageLayout::MiniBlock& block = *layout.mutable_mini_block();
    if (!entries_.repetition.empty())
      describe_levels(level_bits(leaf_.scheme.lists), *block.mutable_repetition());
    if (!entries_.definition.empty())
      describe_levels(level_bits(leaf_.scheme.last_definition), *block.mutable_definition());
    values.describe(*block.mutable_values());
    block.mutable_layers()->Add(leaf_.codes.begin(), leaf_.codes.end());
    block.set_value_buffers(has_null_items() ? 2 : 1);
    block.set_repetition_index_depth(repetition_index.empty() ? 0 : 1);
    block.set_slots(end_slot_ - first_slot_);
    block.set_large_chunks(size_bytes_ == 4);
    NewPage page{rows_};
    page.buffers.push_back(std::move(words));
    page.buffers.push_back(std::move(chunks));
    if (dictionary != nullptr) {
      block.set_dictionary_size(dictionary->length);
      page.buffers.push_back(
          encode_dictionary_items(type_, *dictionary, *block.mutable_dictionary()));
    }
    if (!repetition_index.empty()) page.buffers.push_back(std::move(repetition_index));
    page.encoding = encode(layout);
    return page;
  }

  void append_zipped_value(std::size_t slot, Method method, std::string& bytes) const {
    std::string_view value = leaf_.values.bytes_of(type_, slot);
    std::string compressed;
    if (method == Method::kZstd) value = compressed = compress_with_zstd(value);
    if (has_null_items())
      bytes += pack_bitmap(leaf_.values.valid_items, slot * type_.dimension, type_.dimension);
    if (type_.width == 0) append_unsigned(bytes, value.size(), offset_bytes(type_));
    bytes += value;
  }

  NewPage full_zip(Method method) const {
    pb::PageLayout layout;
    pb::PageLayout::FullZip& zip = *layout.mutable_full_zip();
    zip.set_repetition_bits(std::bit_width(leaf_.scheme.lists));
    zip.set_definition_bits(std::bit_width(leaf_.scheme.last_definition));
    if (type_.width == 0) {
      zip.set_length_bits(8 * offset_bytes(type_));
    } else {
      zip.set_value_bits(8 *
                         (type_.width + (has_null_items() ? bitmap_bytes(type_.dimension) : 0)));
    }
    zip.set_entries(entries_.count);
    zip.set_slots(end_slot_ - first_slot_);
    ChunkValues{type_, leaf_.values, method}.describe(*zip.mutable_values());
    zip.mutable_layers()->Add(leaf_.codes.begin(), leaf_.codes.end());

    std::string bytes;
    bytes.reserve(value_bytes());
    std::vector<std::uint64_t> row_starts;
    const std::size_t control_bytes =
        control_word_bytes(zip.repetition_bits() + zip.definition_bits());
    for (std::size_t i = 0, slot = first_slot_; i < entries_.count; ++i) {
      const std::uint64_t repetition = entries_.repetition_at(i);
      const std::uint16_t definition = entries_.definition_at(i);
      if (repetition == leaf_.scheme.lists) row_starts.push_back(bytes.size());
      append_unsigned(bytes, (repetition << zip.definition_bits()) | definition, control_bytes);
      if (!leaf_.scheme.has_slot(definition)) continue;
      if (type_.width > 0 || definition == 0) append_zipped_value(slot, method, bytes);
      ++slot;
    }
    row_starts.push_back(bytes.size());

    NewPage page{rows_, encode(layout)};
    page.buffers.push_back(std::move(bytes));
    if (type_.width > 0 && leaf_.scheme.lists == 0) return page;
    const std::size_t width = std::bit_ceil(bitmap_bytes(std::bit_width(row_starts.back())));
    std::string& index = page.buffers.emplace_back();
    for (const std::uint64_t start : row_starts) append_unsigned(index, start, width);
    return page;
  }

  const Leaf& leaf_;
  const ColumnType& type_;
  std::size_t rows_;
  std::size_t first_slot_;
  std::size_t end_slot_;
  std::size_t size_bytes_;
  bool compresses_;
  Entries entries_;
};

void add_pages(const Leaf& leaf, std::size_t first_row, std::size_t rows, ChunkSizes sizes,
               Pages kind, std::vector<NewPage>& pages) {
  const std::size_t first_slot = leaf.first_slot(first_row);
  const std::size_t bytes =
      leaf.values.size_of(leaf.type, first_slot, leaf.first_slot(first_row + rows) - first_slot);
  if (rows == 1 || bytes <= kAimedPageBytes) {
    if (std::optional<NewPage> page = PageWriter(leaf, first_row, rows, sizes, kind).write()) {
      pages.push_back(*std::move(page));
      return;
    }
  }
  INVARIANT(rows > 1);
  add_pages(leaf, first_row, rows / 2, sizes, kind, pages);
  add_pages(leaf, first_row + (rows / 2), rows - (rows / 2), sizes, kind, pages);
}

}  // namespace

void encode_2_1(const ColumnType& type, const Column& column, ChunkSizes sizes, Pages pages,
                NewColumns& columns) {
  for_each_leaf(type, column, [&](const Leaf& leaf) {
    add_pages(leaf, 0, column.length, sizes, pages, columns.emplace_back());
  });
}

std::optional<std::size_t> find_unencodable_row(const ColumnType& type, const Column& column) {
  std::optional<std::size_t> found;
  if (type.is_leaf()) return found;
  for_each_leaf(type, column, [&](const Leaf& leaf) {
    if (leaf.type.shape != ColumnType::Shape::kBool || leaf.scheme.lists < 2) return;
    for (std::size_t row = 0; row < column.length && !found; ++row) {
      const std::size_t slots = leaf.first_slot(row + 1) - leaf.first_slot(row);
      if (shred_rows(leaf.scheme, leaf.path, row, 1).count - slots > kMaxSlotlessEntries)
        found = row;
    }
  });
  return found;
}

}  // namespace tiltyard::core
