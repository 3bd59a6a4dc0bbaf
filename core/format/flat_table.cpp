#include "core/format/flat_table.h"

#include "core/base/status.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kFlatReferenceBytes = 4;
constexpr std::size_t kVtableHeaderBytes = 4;

absl::Status bad_flat_buffer() { return corrupt("its metadata is damaged"); }

absl::StatusOr<std::string_view> flat_bytes(std::string_view buffer, std::uint64_t position,
                                            std::uint64_t count) {
  const auto bytes = slice(buffer, position, count);
  if (!bytes) return bad_flat_buffer();
  return *bytes;
}

/// The position to which the reference at `position` leads.
absl::StatusOr<std::size_t> follow_reference(std::string_view buffer, std::size_t position) {
  ASSIGN_OR_RETURN(const auto reference, flat_bytes(buffer, position, kFlatReferenceBytes));
  return position + load<std::uint32_t>(reference, 0);
}

}  // namespace

absl::StatusOr<FlatTable> FlatTable::root(std::string_view buffer) {
  return at_reference(buffer, 0);
}

absl::StatusOr<FlatTable> FlatTable::at_reference(std::string_view buffer, std::size_t reference) {
  ASSIGN_OR_RETURN(const std::size_t position, follow_reference(buffer, reference));
  ASSIGN_OR_RETURN(const auto distance, flat_bytes(buffer, position, 4));
  // If the vtable would lie before the buffer's start, the subtraction wraps around to a huge
  // position, which the bounds check refuses.
  const std::size_t vtable = position - static_cast<std::size_t>(load<std::int32_t>(distance, 0));
  ASSIGN_OR_RETURN(const auto header, flat_bytes(buffer, vtable, kVtableHeaderBytes));
  ASSIGN_OR_RETURN(const auto whole, flat_bytes(buffer, vtable, load<std::uint16_t>(header, 0)));
  if (whole.size() < kVtableHeaderBytes) return bad_flat_buffer();
  return FlatTable(buffer, position, whole.substr(kVtableHeaderBytes));
}

std::size_t FlatTable::offset_of(std::size_t slot) const {
  return slot < offsets_.size() / 2 ? load<std::uint16_t>(offsets_, 2 * slot) : 0;
}

absl::StatusOr<std::string_view> FlatTable::field(std::size_t slot, std::size_t width) const {
  return flat_bytes(buffer_, position_ + offset_of(slot), width);
}

absl::StatusOr<FlatTable> FlatTable::table(std::size_t slot) const {
  if (!has(slot)) return bad_flat_buffer();
  return at_reference(buffer_, position_ + offset_of(slot));
}

absl::StatusOr<std::string_view> FlatTable::structs(std::size_t slot, std::size_t width) const {
  if (!has(slot)) return bad_flat_buffer();
  ASSIGN_OR_RETURN(const std::size_t start, follow_reference(buffer_, position_ + offset_of(slot)));
  ASSIGN_OR_RETURN(const auto count, flat_bytes(buffer_, start, 4));
  return flat_bytes(buffer_, start + 4, load<std::uint32_t>(count, 0) * width);
}

absl::StatusOr<std::string_view> FlatTable::text(std::size_t slot) const {
  return has(slot) ? structs(slot, 1) : std::string_view();
}

absl::StatusOr<std::vector<FlatTable>> FlatTable::tables(std::size_t slot, std::size_t most) const {
  std::vector<FlatTable> tables;
  if (!has(slot)) return tables;
  ASSIGN_OR_RETURN(const auto references, structs(slot, kFlatReferenceBytes));
  if (references.size() / kFlatReferenceBytes > most)
    return unsupported("a list of over %d fields or keys", most);
  for (std::size_t at = 0; at < references.size(); at += kFlatReferenceBytes) {
    ASSIGN_OR_RETURN(const FlatTable table,
                     at_reference(buffer_, references.data() - buffer_.data() + at));
    tables.push_back(table);
  }
  return tables;
}

}  // namespace tiltyard::core
