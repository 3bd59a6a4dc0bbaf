#include "core/change/digest.h"

#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <xxhash.h>

#include "core/base/bytes.h"
#include "core/change/affected_rows.h"

namespace tiltyard::core {
namespace {

/// In one submission.
constexpr std::uint64_t kMaxRowsHashedByAddress = 65'536;
/// Takes the place of the count of addresses, which is never so large.
constexpr std::uint64_t kBitmapsFollow = ~std::uint64_t{0};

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

struct DigestedContent {
  std::uint32_t kind = 0;
  std::string operation;
  Rows rows;
};

DigestedContent digested_content(const Transaction& transaction) {
  const pb::Transaction& message = transaction.to_proto();
  DigestedContent content{.kind = static_cast<std::uint32_t>(message.operation_case())};
  if (const auto* field =
          pb::Transaction::descriptor()->FindFieldByNumber(message.operation_case())) {
    content.operation = encode(pb::Transaction::GetReflection()->GetMessage(message, field));
  }
  if (absl::StatusOr<Rows> rows = affected_rows_of(transaction.intent()); rows.ok()) {
    content.rows = *std::move(rows);
  } else {
    // It can never commit, so it need only differ from all that did, and no operation is 0.
    content.kind = 0;
  }
  return content;
}

std::uint64_t count_of_rows(const Rows& rows) {
  std::uint64_t count = 0;
  for (const auto& [id, offsets] : rows) count += offsets.size();
  return count;
}

void hash_addresses(const Rows& rows, DigestStream& stream) {
  stream.add(count_of_rows(rows));
  std::vector<std::uint64_t> addresses;
  for (const auto& [id, offsets] : rows) {
    for (const std::uint32_t offset : offsets.values()) {
      addresses.push_back(RowAddress{id, offset}.bits());
      if (addresses.size() < kMaxRowsHashedByAddress) continue;
      stream.add_all(addresses);
      addresses.clear();
    }
  }
  stream.add_all(addresses);
}

void hash_bitmaps(const Rows& rows, DigestStream& stream) {
  stream.add(kBitmapsFollow);
  stream.add<std::uint64_t>(rows.size());
  for (const auto& [id, offsets] : rows) {
    stream.add<std::uint32_t>(id);
    stream.add_sized(offsets.serialize());
  }
}

std::string hash_contents(const std::vector<DigestedContent>& contents,
                          void (*hash_rows)(const Rows&, DigestStream&)) {
  DigestStream stream;
  for (const auto& [kind, operation, rows] : contents) {
    stream.add(kind);
    stream.add_sized(operation);
    hash_rows(rows, stream);
  }
  return stream.finish();
}

}  // namespace

Digest pack_and_digest(std::span<Transaction> transactions) {
  std::vector<DigestedContent> contents;
  contents.reserve(transactions.size());
  std::uint64_t rows = 0;
  bool gave_bitmaps = false;
  for (Transaction& transaction : transactions) {
    gave_bitmaps = gave_bitmaps || !transaction.intent().affected_bitmaps.empty();
    pack_affected_rows(transaction.intent());
    rows += count_of_rows(contents.emplace_back(digested_content(transaction)).rows);
  }
  if (rows <= kMaxRowsHashedByAddress) return {.value = hash_contents(contents, hash_addresses)};
  return {.value = hash_contents(contents, hash_bitmaps),
          .by_address = gave_bitmaps ? "" : hash_contents(contents, hash_addresses)};
}

}  // namespace tiltyard::core
