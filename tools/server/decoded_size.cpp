#include "tools/server/decoded_size.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format.h>

#include "core/base/bytes.h"
#include "tiltyard/row_ids.pb.h"
#include "tiltyard/service.pb.h"
#include "tiltyard/system_index.pb.h"
#include "tiltyard/transaction.h"

namespace tiltyard::server {
namespace {

namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

/// A transaction is held many times over on its way: as it came, as a change, in its `.txn`, in the
/// log and in the manifest. These follow the peaks that were measured for large commits.
constexpr std::size_t kCopies = 8;
constexpr std::size_t kCopiesOfText = 10;
constexpr std::size_t kListedNumberBytes = 36;
/// The allocator's share of an object, and the pointer to it in a list that grows by doubling.
constexpr std::size_t kAllocationBytes = 32;
constexpr std::size_t kStringBytes = sizeof(std::string) + kAllocationBytes;
/// A map's node, or Protobuf's record of a field that it does not know.
constexpr std::size_t kEntryBytes = 96;
/// One container of a Roaring bitmap, which can be stored in ten bytes.
constexpr std::size_t kContainerBytes = 96;
constexpr std::size_t kLeastStoredContainerBytes = 10;
/// A run of row ids, in a list that grows by doubling.
constexpr std::size_t kRunBytes = 48;
/// For a byte that we cannot make sense of, in case Protobuf can.
constexpr std::size_t kWorstBytesPerByte = 256;
constexpr int kMaxNesting = 100;

/// How the library lists the contents of a `bytes` field, if it does.
enum class Listing : std::uint8_t { kMaybeBitmap, kBitmaps, kRowBits, kRowOffsets };

/// What one value of a field costs.
struct Cost {
  std::size_t each = 0;
  /// For a message, its type. For `bytes`, the types that the library may parse them as.
  std::vector<const protobuf::Descriptor*> types;
  Listing listing = Listing::kMaybeBitmap;
};

/// Adds what a descriptor does not say: what the server and the library make of a field.
void add_later_uses(const protobuf::FieldDescriptor& field, Cost& cost) {
  const protobuf::Descriptor* owner = field.containing_type();
  const auto is = [&](const protobuf::Descriptor* type, int number) {
    return owner == type && field.number() == number;
  };
  if (field.message_type() == v1::StagedTransaction::descriptor()) cost.each += sizeof(Transaction);
  if (owner == v1::KeyColumn::descriptor() && field.is_repeated())
    cost.each += sizeof(std::vector<InsertedKeys::Part>) + 2 * sizeof(InsertedKeys::Part);
  if (field.type() != protobuf::FieldDescriptor::TYPE_BYTES) return;

  if (is(pb::DataFragment::descriptor(), pb::DataFragment::kInlineRowIdsFieldNumber))
    cost.types = {pb::RowIdSequence::descriptor()};
  if (is(pb::DataFragment::descriptor(), pb::DataFragment::kInlineCreatedAtVersionsFieldNumber) ||
      is(pb::DataFragment::descriptor(), pb::DataFragment::kInlineLastUpdatedAtVersionsFieldNumber))
    cost.types = {pb::RowVersionSequence::descriptor()};
  if (owner == pb::TypedBytes::descriptor())
    cost.types = {pb::ReuseDetails::descriptor(), pb::MemWalDetails::descriptor()};
  if (is(pb::ReuseDetails::descriptor(), pb::ReuseDetails::kInlineHistoryFieldNumber))
    cost.types = {pb::ReuseHistory::descriptor()};
  if (is(pb::ReuseGroup::descriptor(), pb::ReuseGroup::kSurvivorsFieldNumber) ||
      is(pb::OrderedCompaction::descriptor(), pb::OrderedCompaction::kSurvivorsFieldNumber))
    cost.listing = Listing::kBitmaps;
  if (owner == pb::U64Segment::RangeWithBitmap::descriptor()) cost.listing = Listing::kRowBits;
  if (owner == pb::U64Array::Offsets::descriptor()) cost.listing = Listing::kRowOffsets;
}

Cost cost_of(const protobuf::FieldDescriptor& field) {
  Cost cost;
  if (const protobuf::Descriptor* type = field.message_type()) {
    auto* factory = protobuf::MessageFactory::generated_factory();
    const std::size_t object =
        field.is_map() ? kEntryBytes : factory->GetPrototype(type)->SpaceUsedLong();
    cost.each = kCopies * (object + kAllocationBytes);
    cost.types = {type};
  } else if (field.cpp_type() == protobuf::FieldDescriptor::CPPTYPE_STRING) {
    cost.each = kCopies * kStringBytes;
  } else if (field.is_repeated()) {
    cost.each = kListedNumberBytes;
  }
  add_later_uses(field, cost);
  return cost;
}

std::size_t listing_size(Listing listing, std::string_view bytes) {
  switch (listing) {
    case Listing::kRowOffsets:
      return bytes.size() / sizeof(std::uint16_t) * kRunBytes;
    case Listing::kRowBits: {
      std::size_t runs = 0;
      unsigned before = 0;
      for (const unsigned char bits : bytes) {
        runs += std::popcount(bits & ~((unsigned{bits} << 1U) | before));
        before = bits >> 7U;
      }
      return runs * kRunBytes;
    }
    case Listing::kBitmaps:
      return bytes.size() / kLeastStoredContainerBytes * kContainerBytes;
    case Listing::kMaybeBitmap:
      break;
  }
  // Bitmaps are told by their cookie, so those of fields that are added later count too. With runs
  // its upper half counts the containers, and without them the next word does.
  constexpr std::uint16_t kCookie = 12346;
  constexpr std::uint16_t kCookieWithRuns = 12347;
  if (bytes.size() < 2 * sizeof(std::uint32_t)) return 0;
  const auto cookie = core::load<std::uint16_t>(bytes, 0);
  std::size_t containers = 0;
  if (cookie == kCookie) containers = core::load<std::uint32_t>(bytes, 4);
  if (cookie == kCookieWithRuns) containers = core::load<std::uint16_t>(bytes, 2) + 1;
  return std::min(containers, bytes.size() / sizeof(std::uint32_t)) * kContainerBytes;
}

/// How many numbers a packed list holds.
std::size_t numbers_in(std::string_view packed, const protobuf::FieldDescriptor& field) {
  const Wire::WireType type = protobuf::internal::WireFormat::WireTypeForFieldType(field.type());
  if (type == Wire::WIRETYPE_FIXED64) return packed.size() / sizeof(std::uint64_t);
  if (type == Wire::WIRETYPE_FIXED32) return packed.size() / sizeof(std::uint32_t);
  return std::ranges::count_if(packed, [](unsigned char byte) { return byte < 0x80; });
}

class SizeEstimate {
 public:
  explicit SizeEstimate(std::size_t limit) : limit_(limit) {}

  std::size_t total() const { return total_; }

  void add_message(std::string_view bytes, const protobuf::Descriptor& type, int depth) {
    protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                         static_cast<int>(bytes.size()));
    for (std::size_t start = 0; start < bytes.size() && total_ <= limit_;) {
      const std::uint32_t tag = input.ReadTag();
      const protobuf::FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      const Wire::WireType wire_type = Wire::GetTagWireType(tag);
      int length = 0;
      const bool has_length = wire_type == Wire::WIRETYPE_LENGTH_DELIMITED;
      // None of our messages has a group.
      const bool is_sound = depth < kMaxNesting && wire_type != Wire::WIRETYPE_START_GROUP &&
                            (has_length ? input.ReadVarintSizeAsInt(&length) && input.Skip(length)
                                        : Wire::SkipField(&input, tag));
      if (!is_sound) {
        total_ += (bytes.size() - start) * kWorstBytesPerByte;
        return;
      }
      start = input.CurrentPosition();
      add_field(field, wire_type, bytes.substr(start - length, length), depth);
    }
  }

 private:
  void add_field(const protobuf::FieldDescriptor* field, Wire::WireType wire_type,
                 std::string_view payload, int depth) {
    const bool as_declared =
        field != nullptr &&
        wire_type == protobuf::internal::WireFormat::WireTypeForFieldType(field->type());
    const bool is_packed =
        field != nullptr && field->is_packable() && wire_type == Wire::WIRETYPE_LENGTH_DELIMITED;
    if (!as_declared && !is_packed) {
      total_ += kCopies * kEntryBytes + kCopiesOfText * payload.size();
      return;
    }
    const Cost& cost = cached_cost(*field);
    total_ += cost.each * (is_packed ? numbers_in(payload, *field) : 1);
    if (field->cpp_type() == protobuf::FieldDescriptor::CPPTYPE_STRING)
      total_ += kCopiesOfText * payload.size() + listing_size(cost.listing, payload);
    for (const protobuf::Descriptor* type : cost.types) add_message(payload, *type, depth + 1);
  }

  static const Cost& cached_cost(const protobuf::FieldDescriptor& field) {
    thread_local std::unordered_map<const protobuf::FieldDescriptor*, Cost> costs;
    const auto known = costs.find(&field);
    return (known != costs.end() ? known : costs.emplace(&field, cost_of(field)).first)->second;
  }

  const std::size_t limit_;
  std::size_t total_ = 0;
};

}  // namespace

std::size_t decoded_size(std::string_view bytes, const protobuf::Descriptor& type,
                         std::size_t limit) {
  SizeEstimate estimate(limit);
  estimate.add_message(bytes, type, 0);
  return estimate.total();
}

}  // namespace tiltyard::server
