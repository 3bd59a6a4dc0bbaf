#include "core/change/digest.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <numeric>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <xxhash.h>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/change/affected_rows.h"
#include "core/change/row_write.h"

namespace tiltyard::core {
namespace {

/// In one submission.
constexpr std::uint64_t kMaxRowsHashedByAddress = 65'536;
/// Takes the place of the count of addresses, which is never so large.
constexpr std::uint64_t kBitmapsFollow = ~std::uint64_t{0};

/// In place of the operation's field number, none of which is so low.
constexpr std::uint32_t kRowWriteOperation = 1;

/// `hash128` of bytes that come in parts.
class DigestStream {
 public:
  DigestStream() {
    if (!state_) throw std::bad_alloc();
    XXH3_128bits_reset(state_.get());
  }

  template <class Integer>
  void add(Integer value) {
    XXH3_128bits_update(state_.get(), &value, sizeof value);
  }
  void add_sized(std::string_view bytes) {
    add<std::uint64_t>(bytes.size());
    XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  }
  template <class Element>
  void add_sized(const std::vector<Element>& elements) {
    add_sized({reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)});
  }
  void add_all(const std::vector<std::uint64_t>& values) {
    XXH3_128bits_update(state_.get(), values.data(), values.size() * sizeof(std::uint64_t));
  }

  std::string finish() const {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state_.get()));
    return {std::begin(hash.digest), std::end(hash.digest)};
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

/// What is hashed of one transaction.
struct DigestedContent {
  /// Visits the affected rows.
  template <class Visit>
  absl::Status for_each_fragment(Visit visit) const {
    if (intent == nullptr) return absl::OkStatus();
    return for_each_affected(*intent, [&visit](std::uint32_t id, const Bitmap& offsets) {
      visit(id, offsets);
      return absl::OkStatus();
    });
  }

  std::uint32_t kind = 0;
  std::string operation;
  const Intent* intent = nullptr;
  std::uint64_t fragments = 0;
  std::uint64_t rows = 0;
};

void hash_column(const ColumnType& type, const Column& column, DigestStream& stream) {
  stream.add_sized(type.value_type());
  stream.add<std::uint64_t>(column.length);
  stream.add_sized(column.valid);
  stream.add_sized(column.valid_items);
  stream.add_sized(column.ends);
  stream.add_sized(column.data);
  std::vector<std::size_t> order(type.children.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&type](std::size_t i) -> auto& { return type.children[i].name(); });
  stream.add<std::uint64_t>(order.size());
  for (const std::size_t i : order) {
    if (type.shape == ColumnType::Shape::kStruct) stream.add_sized(type.children[i].name());
    hash_column(type.children[i], column.children[i], stream);
  }
}

DigestedContent digested_content(const Transaction& transaction) {
  if (const RowWrite* write = transaction.row_write())
    return {.kind = kRowWriteOperation, .operation = digest_of(*write)};
  const pb::Transaction& message = transaction.to_proto();
  DigestedContent content{.kind = static_cast<std::uint32_t>(message.operation_case()),
                          .intent = &transaction.intent()};
  const auto* field = pb::Transaction::descriptor()->FindFieldByNumber(message.operation_case());
  if (field != nullptr) {
    content.operation = encode(pb::Transaction::GetReflection()->GetMessage(message, field));
  }
  const absl::Status counted =
      content.for_each_fragment([&content](std::uint32_t /*id*/, const Bitmap& offsets) {
        ++content.fragments;
        content.rows += offsets.size();
      });
  // One that is refused need only differ from all that have committed, and no operation is 0.
  if (!counted.ok()) return {};
  return content;
}

absl::Status hash_addresses(const DigestedContent& content, DigestStream& stream) {
  stream.add(content.rows);
  return content.for_each_fragment([&stream](std::uint32_t id, const Bitmap& offsets) {
    std::vector<std::uint64_t> addresses(offsets.size());
    std::ranges::transform(offsets.values(), addresses.begin(),
                           [id](std::uint32_t offset) { return RowAddress{id, offset}.bits(); });
    stream.add_all(addresses);
  });
}

absl::Status hash_bitmaps(const DigestedContent& content, DigestStream& stream) {
  stream.add(kBitmapsFollow);
  stream.add(content.fragments);
  return content.for_each_fragment([&stream](std::uint32_t id, const Bitmap& offsets) {
    stream.add(id);
    stream.add_sized(offsets.serialize());
  });
}

std::string hash_contents(const std::vector<DigestedContent>& contents,
                          absl::Status (*hash_rows)(const DigestedContent&, DigestStream&)) {
  DigestStream stream;
  for (const DigestedContent& content : contents) {
    stream.add(content.kind);
    stream.add_sized(content.operation);
    const absl::Status hashed = hash_rows(content, stream);
    INVARIANT(hashed.ok());  // The rows have been counted.
  }
  return stream.finish();
}

}  // namespace

std::string digest_of(const RowWrite& write) {
  DigestStream stream;
  stream.add(static_cast<std::uint8_t>(write.kind));
  stream.add<std::uint64_t>(write.key.size());
  for (const std::string& name : write.key) stream.add_sized(name);
  hash_column(write.rows->type, write.rows->values, stream);
  return stream.finish();
}

Digest pack_and_digest(std::span<Transaction> transactions) {
  std::vector<DigestedContent> contents;
  contents.reserve(transactions.size());
  std::uint64_t rows = 0;
  bool gave_bitmaps = false;
  for (Transaction& transaction : transactions) {
    gave_bitmaps = gave_bitmaps || !transaction.intent().affected_bitmaps.empty();
    pack_affected_rows(transaction.intent());
    rows += contents.emplace_back(digested_content(transaction)).rows;
  }
  if (rows <= kMaxRowsHashedByAddress) return {.value = hash_contents(contents, hash_addresses)};
  return {.value = hash_contents(contents, hash_bitmaps),
          .by_address = gave_bitmaps ? "" : hash_contents(contents, hash_addresses)};
}

}  // namespace tiltyard::core
