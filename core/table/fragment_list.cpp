#include "core/table/fragment_list.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <google/protobuf/io/coded_stream.h>

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

/// Fragments share a chunk when their ids share this key.
std::uint64_t chunk_key(std::uint64_t id) { return id / 64; }

void decode_fragment(std::string_view bytes, pb::DataFragment& fragment) {
  const bool decoded = decode(bytes, fragment);
  INVARIANT(decoded);
}

}  // namespace

FragmentTotals FragmentTotals::of(const pb::DataFragment& fragment) {
  FragmentTotals totals{.fragments = 1,
                        .physical_rows = fragment.physical_rows(),
                        .deleted_rows = fragment.deletion_file().num_deleted_rows()};
  if (fragment.has_deletion_file()) totals.traits |= kDeletionFile;
  if (totals.physical_rows == 0 || totals.deleted_rows > totals.physical_rows ||
      (totals.deleted_rows == 0 && fragment.has_deletion_file())) {
    totals.traits |= kUncounted;
  }
  if (!fragment.overlays().empty()) totals.traits |= kOverlays;
  if (fragment.row_ids_case() == pb::DataFragment::ROW_IDS_NOT_SET) totals.traits |= kNoRowIds;
  if (fragment.has_column_row_ids() || fragment.has_column_created_at_versions() ||
      fragment.has_column_last_updated_at_versions()) {
    totals.traits |= kSpilledLineage;
  }
  const auto count = [&totals](const pb::DataFile& file) {
    totals.file_versions |= version_bit(file.file_major_version(), file.file_minor_version());
    for (const int field : file.fields())
      totals.max_field_id = std::max(totals.max_field_id, field);
  };
  for (const auto& file : fragment.files()) count(file);
  for (const auto& overlay : fragment.overlays()) count(overlay.data_file());
  return totals;
}

std::uint32_t FragmentTotals::version_bit(std::uint32_t major, std::uint32_t minor) {
  if (major == 0) return minor == 3 ? 2U : 1U;  // 0.3 is an old name for 2.0.
  return 2U << (major == 2 ? std::min(minor, 30U) : 30U);
}

FragmentTotals& FragmentTotals::operator+=(const FragmentTotals& other) {
  fragments += other.fragments;
  physical_rows += other.physical_rows;
  deleted_rows += other.deleted_rows;
  traits |= other.traits;
  file_versions |= other.file_versions;
  max_field_id = std::max(max_field_id, other.max_field_id);
  return *this;
}

/// Some fragments, laid out as they are in a manifest.
class FragmentList::Chunk {
 public:
  struct Entry {
    std::uint32_t id;
    std::uint32_t start;
    std::uint32_t length;
    FragmentTotals totals;
  };

  /// Ids must come in ascending order.
  void add(std::uint32_t id, std::string_view encoded, const FragmentTotals& totals) {
    INVARIANT(entries_.empty() || entries_.back().id < id);
    INVARIANT(entries_.empty() || chunk_key(id) == key());
    std::array<std::uint8_t, 6> prefix{(pb::Manifest::kFragmentsFieldNumber << 3) | 2};
    const auto length = static_cast<std::uint32_t>(encoded.size());
    bytes_.append(prefix.data(), google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
                                     length, &prefix[1]));
    entries_.push_back({id, static_cast<std::uint32_t>(bytes_.size()), length, totals});
    bytes_.append(encoded);
    totals_ += totals;
  }

  /// This chunk with the edits in [edit, end), all of which have its key.
  Chunk edited(FragmentEdits::const_iterator edit, FragmentEdits::const_iterator end) const {
    // Most edits add to the end, so what comes before the first is copied in one piece.
    auto kept = std::ranges::lower_bound(entries_, edit->first, {}, &Entry::id);
    Chunk next = first(kept - entries_.begin());
    const auto keep_below = [&](std::uint64_t id) {
      for (; kept != entries_.end() && kept->id < id; ++kept) {
        next.add(kept->id, bytes_of(*kept), kept->totals);
      }
    };
    for (; edit != end; ++edit) {
      const auto& [id, fragment] = *edit;
      keep_below(id);
      if (kept != entries_.end() && kept->id == id) ++kept;
      if (!fragment) continue;
      INVARIANT(fragment->id() == id);
      next.add(id, encode(*fragment), FragmentTotals::of(*fragment));
    }
    keep_below(kMaxFragmentId + 1);
    return next;
  }

  ChunkPtr frozen() && {
    if (bytes_.capacity() - bytes_.size() > kSpareBytes) bytes_.shrink_to_fit();
    if (entries_.capacity() - entries_.size() > kSpareEntries) entries_.shrink_to_fit();
    return std::make_shared<const Chunk>(std::move(*this));
  }

  std::optional<std::string_view> find(std::uint64_t id) const {
    const auto at = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
    if (at == entries_.end() || at->id != id) return std::nullopt;
    return bytes_of(*at);
  }

  std::uint64_t key() const { return chunk_key(entries_.front().id); }
  const std::string& bytes() const { return bytes_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const FragmentTotals& totals() const { return totals_; }
  std::string_view bytes_of(const Entry& entry) const {
    return std::string_view(bytes_).substr(entry.start, entry.length);
  }

  /// A number of leading entries that are certainly the same in `other`. It may be an
  /// underestimate.
  std::size_t entries_shared_with(const Chunk& other) const {
    std::size_t count = std::min(entries_.size(), other.entries_.size());
    while (count > 0 && !other.bytes_.starts_with(bytes_before(count))) count /= 2;
    return count;
  }

 private:
  /// The spare capacity that a chunk may keep. It lets a small edit go without reallocating, and
  /// wastes too little memory to be worth the copy that shrinking takes.
  static constexpr std::size_t kSpareBytes = 256;
  static constexpr std::size_t kSpareEntries = 2;

  std::string_view bytes_before(std::size_t entry) const {
    const std::size_t end = entry == 0 ? 0 : entries_[entry - 1].start + entries_[entry - 1].length;
    return std::string_view(bytes_).substr(0, end);
  }

  /// Its first `count` entries, with room for some more.
  Chunk first(std::ptrdiff_t count) const {
    Chunk start;
    start.bytes_.reserve(bytes_.size() + kSpareBytes);
    start.bytes_ = bytes_before(count);
    start.entries_.reserve(entries_.size() + kSpareEntries);
    start.entries_.assign(entries_.begin(), entries_.begin() + count);
    for (const Entry& entry : start.entries_) start.totals_ += entry.totals;
    return start;
  }

  std::string bytes_;
  std::vector<Entry> entries_;
  FragmentTotals totals_;
};

absl::StatusOr<FragmentList> FragmentList::parse(std::span<const std::string_view> encoded,
                                                 const FragmentList& similar) {
  struct Parsed {
    std::uint32_t id;
    std::string_view bytes;
    FragmentTotals totals;
  };
  std::vector<Parsed> parsed;
  parsed.reserve(encoded.size());
  pb::DataFragment fragment;
  for (const std::string_view bytes : encoded) {
    if (!decode(bytes, fragment)) return corrupt("fragment entry %d is damaged", parsed.size());
    if (fragment.id() > kMaxFragmentId || fragment.physical_rows() > kMaxFragmentRows) {
      return corrupt("fragment %d has an id or a row count past 32 bits", fragment.id());
    }
    parsed.push_back(
        {static_cast<std::uint32_t>(fragment.id()), bytes, FragmentTotals::of(fragment)});
  }
  if (!std::ranges::is_sorted(parsed, {}, &Parsed::id)) std::ranges::sort(parsed, {}, &Parsed::id);
  if (const auto twice = std::ranges::adjacent_find(parsed, {}, &Parsed::id);
      twice != parsed.end()) {
    return corrupt("fragment %d is listed twice", twice->id);
  }

  FragmentList list;
  for (auto next = parsed.begin(); next != parsed.end();) {
    const std::uint32_t first = next->id;
    Chunk chunk;
    for (; next != parsed.end() && chunk_key(next->id) == chunk_key(first); ++next) {
      chunk.add(next->id, next->bytes, next->totals);
    }
    const ChunkPtr twin = similar.chunk_for(first);
    list.push_back(twin && twin->bytes() == chunk.bytes() ? twin : std::move(chunk).frozen());
  }
  return list;
}

FragmentList FragmentList::edited(const FragmentEdits& edits) const {
  FragmentList next;
  next.chunks_.reserve(chunks_.size() + 1);
  auto kept = chunks_.begin();
  for (auto edit = edits.begin(); edit != edits.end();) {
    const std::uint64_t key = chunk_key(edit->first);
    const auto end =
        std::find_if(edit, edits.end(), [key](auto& e) { return chunk_key(e.first) != key; });
    while (kept != chunks_.end() && (*kept)->key() < key) next.push_back(*kept++);
    INVARIANT(next.chunks_.empty() || next.chunks_.back()->key() < key);
    const bool exists = kept != chunks_.end() && (*kept)->key() == key;
    Chunk chunk = exists ? (*kept++)->edited(edit, end) : Chunk().edited(edit, end);
    if (!chunk.entries().empty()) next.push_back(std::move(chunk).frozen());
    edit = end;
  }
  while (kept != chunks_.end()) next.push_back(*kept++);
  return next;
}

std::optional<std::uint32_t> FragmentList::min_id() const {
  if (chunks_.empty()) return std::nullopt;
  return chunks_.front()->entries().front().id;
}

std::optional<std::uint32_t> FragmentList::max_id() const {
  if (chunks_.empty()) return std::nullopt;
  return chunks_.back()->entries().back().id;
}

bool FragmentList::contains(std::uint64_t id) const {
  const ChunkPtr chunk = chunk_for(id);
  return chunk && chunk->find(id);
}

std::optional<pb::DataFragment> FragmentList::find(std::uint64_t id) const {
  const ChunkPtr chunk = chunk_for(id);
  const auto bytes = chunk ? chunk->find(id) : std::nullopt;
  if (!bytes) return std::nullopt;
  pb::DataFragment fragment;
  decode_fragment(*bytes, fragment);
  return fragment;
}

Bitmap FragmentList::ids() const {
  std::vector<std::uint32_t> ids;
  ids.reserve(size());
  for (const auto& chunk : chunks_) {
    for (const auto& entry : chunk->entries()) ids.push_back(entry.id);
  }
  return Bitmap::of(ids);
}

void FragmentList::for_each(const Visitor& visit) const { for_each_differing_from({}, visit); }

std::vector<pb::DataFragment> FragmentList::all() const {
  std::vector<pb::DataFragment> fragments;
  fragments.reserve(size());
  for_each([&](const pb::DataFragment& fragment) { fragments.push_back(fragment); });
  return fragments;
}

void FragmentList::for_each_differing_from(const FragmentList& other, const Visitor& visit) const {
  pb::DataFragment fragment;
  auto theirs = other.chunks_.begin();
  for (const auto& chunk : chunks_) {
    while (theirs != other.chunks_.end() && *theirs != chunk && (*theirs)->key() < chunk->key()) {
      ++theirs;
    }
    const Chunk* twin = theirs == other.chunks_.end() ? nullptr : theirs->get();
    if (twin == chunk.get()) continue;
    const std::size_t shared = twin == nullptr ? 0 : chunk->entries_shared_with(*twin);
    for (const auto& entry : std::span(chunk->entries()).subspan(shared)) {
      if (twin != nullptr && twin->find(entry.id) == chunk->bytes_of(entry)) continue;
      decode_fragment(chunk->bytes_of(entry), fragment);
      visit(fragment);
    }
  }
}

std::size_t FragmentList::bytes_beyond(const FragmentList& other) const {
  std::size_t bytes = chunks_.capacity() * sizeof(ChunkPtr);
  auto theirs = other.chunks_.begin();
  for (const auto& chunk : chunks_) {
    while (theirs != other.chunks_.end() && (*theirs)->key() < chunk->key()) ++theirs;
    if (theirs != other.chunks_.end() && *theirs == chunk) continue;
    bytes += chunk->bytes().size() + (chunk->entries().size() * sizeof(Chunk::Entry));
  }
  return bytes;
}

Pieces FragmentList::encoded() const {
  Pieces pieces;
  pieces.reserve(chunks_.size());
  for (const auto& chunk : chunks_) pieces.emplace_back(chunk, &chunk->bytes());
  return pieces;
}

FragmentList::ChunkPtr FragmentList::chunk_for(std::uint64_t id) const {
  const auto at = std::ranges::lower_bound(chunks_, chunk_key(id), {}, &Chunk::key);
  return at != chunks_.end() && (*at)->key() == chunk_key(id) ? *at : nullptr;
}

void FragmentList::push_back(ChunkPtr chunk) {
  totals_ += chunk->totals();
  chunks_.push_back(std::move(chunk));
}

}  // namespace tiltyard::core
