#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/bytes.h"
#include "core/columns/format_2_1.h"
#include "core/columns/value_encodings.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

/// Takes numbers and bytes off the front of a buffer. Past its end it gives zeros, and says so.
class PageCursor {
 public:
  explicit PageCursor(std::string_view bytes) : rest_(bytes), size_(bytes.size()) {}

  std::string_view take(std::uint64_t count) {
    overran_ = overran_ || count > rest_.size();
    const std::string_view taken = rest_.substr(0, overran_ ? 0 : count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t take_number(std::size_t width) { return unsigned_from(take(width)); }
  void skip_padding() {
    take(round_up(size_ - rest_.size(), kChunkAlignment) - (size_ - rest_.size()));
  }

  bool overran() const { return overran_; }
  bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
  std::size_t size_;
  bool overran_ = false;
};

/// Decodes one page into its entries and the values of its slots.
class PageReader {
 public:
  PageReader(TypePath path, const StoredPage& page, ByteBudget& budget)
      : path_(path), type_(*path.back()), page_(page), budget_(budget) {}

  absl::StatusOr<std::vector<Column>> read(const pb::PageLayout& layout) && {
    if (layout.has_mini_block()) {
      RETURN_IF_ERROR(mini_block(layout.mini_block()));
    } else if (layout.has_full_zip()) {
      RETURN_IF_ERROR(full_zip(layout.full_zip()));
    } else if (layout.has_constant()) {
      RETURN_IF_ERROR(constant(layout.constant()));
    } else {
      return unsupported_encoding(layout, layout.layout_case());
    }
    return assemble_layers(scheme_, entries_, std::move(slots_), budget_);
  }

 private:
  absl::Status set_scheme(const google::protobuf::RepeatedField<std::uint32_t>& codes) {
    const std::span all(codes.data(), codes.size());
    ASSIGN_OR_RETURN(scheme_, LevelScheme::parse(all, path_));
    return absl::OkStatus();
  }

  absl::Status add_levels(const pb::ValueEncoding& encoding, std::string_view bytes,
                          std::uint64_t count, Levels& levels) {
    static const ColumnType level = ColumnType::of_width(2);
    ASSIGN_OR_RETURN(const Column decoded, decode_block(encoding, level, bytes, count, budget_));
    levels.resize(levels.size() + count);
    if (count > 0) std::memcpy(&levels[levels.size() - count], decoded.data.data(), 2 * count);
    return absl::OkStatus();
  }

  /// `type` is that of the values, or of the dictionary's indices.
  absl::Status read_chunk(const pb::PageLayout::MiniBlock& layout, const ColumnType& type,
                          std::string_view bytes, std::uint64_t slots) {
    PageCursor chunk(bytes);
    const std::uint64_t entries = chunk.take_number(2);
    const std::size_t level_parts =
        (layout.has_repetition() ? 1 : 0) + (layout.has_definition() ? 1 : 0);
    std::vector<std::uint64_t> sizes(level_parts + layout.value_buffers());
    for (std::size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = chunk.take_number(i >= level_parts && layout.large_chunks() ? 4 : 2);
    std::vector<std::string_view> parts;
    parts.reserve(sizes.size());
    for (const std::uint64_t size : sizes) {
      chunk.skip_padding();
      parts.push_back(chunk.take(size));
    }
    if (chunk.overran()) return short_page();

    if (layout.has_repetition())
      RETURN_IF_ERROR(add_levels(layout.repetition(), parts.front(), entries, entries_.repetition));
    if (layout.has_definition()) {
      RETURN_IF_ERROR(
          add_levels(layout.definition(), parts[level_parts - 1], entries, entries_.definition));
    }
    entries_.count += level_parts > 0 ? entries : slots;
    ASSIGN_OR_RETURN(
        Column values,
        decode_chunk(layout.values(), type, std::span(parts).subspan(level_parts), slots, budget_));
    slots_.append(type, std::move(values));
    return absl::OkStatus();
  }

  /// For so many chunks like the one that has been read. Growing by doubling would copy them again.
  void make_room(std::size_t chunks) {
    constexpr std::size_t kMostBytes = std::size_t{32} << 20;
    slots_.data.reserve(std::min(kMostBytes, slots_.data.size() * (chunks + (chunks / 8))));
  }

  absl::Status mini_block(const pb::PageLayout::MiniBlock& layout) {
    RETURN_IF_ERROR(set_scheme(layout.layers()));
    if (page_.buffers.size() < (layout.has_dictionary() ? 3 : 2) || layout.value_buffers() < 1 ||
        layout.value_buffers() > 2) {
      return corrupt("a page lacks a buffer");
    }
    const ColumnType index = ColumnType::of_width(integer_width_of(layout.values()));
    PageCursor words(page_.buffers[0]);
    PageCursor chunks(page_.buffers[1]);
    while (!words.is_at_end()) {
      const std::uint64_t word = words.take_number(layout.large_chunks() ? 4 : 2);
      const std::string_view bytes = chunks.take(((word >> kChunkLogBits) + 1) * kChunkAlignment);
      const std::uint64_t left = layout.slots() - slots_.length;
      const std::uint64_t slots =
          words.is_at_end() ? left : std::uint64_t{1} << (word % (1U << kChunkLogBits));
      if (words.overran() || chunks.overran() || slots > left) return short_page();
      const bool is_first = slots_.length == 0;
      RETURN_IF_ERROR(read_chunk(layout, layout.has_dictionary() ? index : type_, bytes, slots));
      if (is_first && slots > 0)
        make_room(std::min(page_.buffers[1].size() / bytes.size(), layout.slots() / slots));
    }
    return layout.has_dictionary() ? look_up_slots(layout, index) : absl::OkStatus();
  }

  absl::Status look_up_slots(const pb::PageLayout::MiniBlock& layout, const ColumnType& index) {
    ASSIGN_OR_RETURN(const Column dictionary,
                     decode_block(layout.dictionary(), type_, page_.buffers[2],
                                  layout.dictionary_size(), budget_));
    for (const std::uint16_t definition : entries_.definition) {
      if (scheme_.has_slot(definition)) slots_.valid.push_back(definition == 0 ? 1 : 0);
    }
    if (!slots_.valid.empty() && slots_.valid.size() != slots_.length) return short_page();
    ASSIGN_OR_RETURN(slots_, look_up_values(type_, dictionary, index, slots_, budget_));
    return absl::OkStatus();
  }

  absl::Status full_zip(const pb::PageLayout::FullZip& layout) {
    RETURN_IF_ERROR(set_scheme(layout.layers()));
    // This is how Lance 0.38 stores vectors that have no item but nulls.
    const bool is_blank = layout.values().has_constant() && layout.values().constant().empty();
    const bool is_fixed = layout.value_bits() > 0 || is_blank;
    if (page_.buffers.empty() || layout.repetition_bits() > 16 || layout.definition_bits() > 16 ||
        layout.value_bits() % 8 != 0 ||
        (!is_fixed && layout.length_bits() != 32 && layout.length_bits() != 64)) {
      return corrupt("a page's encoding is damaged");
    }
    RETURN_IF_ERROR(budget_.take(page_.buffers.front().size()));
    RETURN_IF_ERROR(budget_.take(layout.entries(), 8));
    const std::size_t control_bytes =
        control_word_bytes(layout.repetition_bits() + layout.definition_bits());
    PageCursor bytes(page_.buffers.front());
    Column stored;
    stored.data.reserve(page_.buffers.front().size());
    for (; entries_.count < layout.entries() && !bytes.overran(); ++entries_.count) {
      const std::uint64_t word = bytes.take_number(control_bytes);
      const std::uint16_t definition = word % (1U << layout.definition_bits());
      if (layout.repetition_bits() > 0)
        entries_.repetition.push_back(word >> layout.definition_bits());
      if (layout.definition_bits() > 0) entries_.definition.push_back(definition);
      if (!scheme_.has_slot(definition)) continue;
      if (is_blank && definition == 0) return unsupported("vectors whose items are all null");
      std::uint64_t size = layout.value_bits() / 8;
      if (!is_fixed && definition == 0) size = bytes.take_number(layout.length_bits() / 8);
      stored.append_bytes(bytes.take(size));
    }
    if (bytes.overran() || !bytes.is_at_end()) return corrupt("a page's entries do not fill it");
    ASSIGN_OR_RETURN(slots_,
                     is_blank ? null_values(type_, stored.length, budget_)
                              : decode_zipped(layout.values(), type_, std::move(stored), budget_));
    return absl::OkStatus();
  }

  /// The buffer is a count of parts, their sizes, and then the parts: Arrow's buffers for one
  /// value.
  absl::StatusOr<std::string_view> value_in(std::string_view buffer) const {
    PageCursor bytes(buffer);
    const std::uint64_t parts = bytes.take_number(4);
    if (parts != (type_.width > 0 ? 1 : 2)) return unsupported("a constant of %d parts", parts);
    const std::uint64_t offsets_size = parts == 2 ? bytes.take_number(4) : 0;
    const std::uint64_t size = bytes.take_number(4);
    const std::string_view offsets = bytes.take(offsets_size);
    const std::string_view data = bytes.take(size);
    if (bytes.overran() || (parts == 2 && offsets.size() != 8 && offsets.size() != 16))
      return short_page();
    if (parts == 1) return data;
    const std::uint64_t start = unsigned_from(offsets.substr(0, offsets.size() / 2));
    const auto value =
        slice(data, start, unsigned_from(offsets.substr(offsets.size() / 2)) - start);
    if (!value) return short_page();
    return *value;
  }

  absl::Status constant_levels(const pb::PageLayout::Constant& layout) {
    pb::ValueEncoding raw;
    raw.mutable_flat()->set_bits(16);
    const std::string_view repetition = page_.buffers[page_.buffers.size() - 2];
    const std::string_view definition = page_.buffers.back();
    if (!repetition.empty()) {
      const bool is_raw = !layout.has_repetition();
      RETURN_IF_ERROR(add_levels(is_raw ? raw : layout.repetition(), repetition,
                                 is_raw ? repetition.size() / 2 : layout.repetition_levels(),
                                 entries_.repetition));
    }
    if (definition.empty()) return absl::OkStatus();
    const bool is_raw = !layout.has_definition();
    return add_levels(is_raw ? raw : layout.definition(), definition,
                      is_raw ? definition.size() / 2 : layout.definition_levels(),
                      entries_.definition);
  }

  absl::Status constant(const pb::PageLayout::Constant& layout) {
    RETURN_IF_ERROR(set_scheme(layout.layers()));
    if (page_.buffers.size() > 3) return unsupported("a constant page of over three buffers");
    std::optional<std::string_view> value;
    if (layout.has_inline_value()) value = layout.inline_value();
    if (page_.buffers.size() % 2 == 1) {
      ASSIGN_OR_RETURN(value, value_in(page_.buffers.front()));
    }
    if (page_.buffers.size() >= 2) RETURN_IF_ERROR(constant_levels(layout));
    if (!value && entries_.repetition.empty() && entries_.definition.empty()) {
      RETURN_IF_ERROR(budget_.take(page_.length, 2));
      entries_.definition.assign(page_.length, 1);
    }
    entries_.count = std::max(entries_.repetition.size(), entries_.definition.size());
    if (entries_.count == 0) entries_.count = page_.length;
    const auto has_no_slot = [this](std::uint16_t level) { return !scheme_.has_slot(level); };
    const std::size_t slots =
        entries_.count - std::ranges::count_if(entries_.definition, has_no_slot);
    if (value) return repeat(*value, slots);
    if (entries_.definition.empty() || std::ranges::count(entries_.definition, 0) > 0)
      return corrupt("a constant page lacks its value");
    ASSIGN_OR_RETURN(slots_, null_values(type_, slots, budget_));
    return absl::OkStatus();
  }

  absl::Status repeat(std::string_view value, std::size_t count) {
    if (type_.width > 0 && value.size() != type_.width) return short_page();
    Column one{.length = 1, .data = std::string(value)};
    if (type_.shape == ColumnType::Shape::kBool) one.data[0] = static_cast<char>(one.data[0] & 1);
    RETURN_IF_ERROR(budget_.take(value.size()));
    if (type_.width == 0) one.ends.push_back(value.size());
    RETURN_IF_ERROR(budget_.take(count, one.size_of(type_, 0, 1)));
    while (slots_.length < count) slots_.append(type_, one, 0, 1);
    return absl::OkStatus();
  }

  TypePath path_;
  const ColumnType& type_;
  const StoredPage& page_;
  ByteBudget& budget_;
  LevelScheme scheme_;
  Entries entries_;
  Column slots_;
};

}  // namespace

absl::StatusOr<std::vector<Column>> decode_page_2_1(TypePath path, const StoredPage& page,
                                                    ByteBudget& budget) {
  pb::PageLayout layout;
  RETURN_IF_ERROR(decode_encoding(page, kPageLayoutType, layout));
  ASSIGN_OR_RETURN(std::vector<Column> layers, PageReader(path, page, budget).read(layout));
  if (layers.front().length == page.length) return layers;
  return corrupt("a page has %d rows, where it should have %d", layers.front().length, page.length);
}

}  // namespace tiltyard::core
