#include "core/change/digest.h"

#include <algorithm>
#include <vector>

#include <google/protobuf/descriptor.h>

#include "core/base/bytes.h"

namespace tiltyard::core {
namespace {

std::string encoded_operation(const pb::Transaction& message) {
  const auto* field = pb::Transaction::descriptor()->FindFieldByNumber(message.operation_case());
  return field == nullptr ? ""
                          : encode(pb::Transaction::GetReflection()->GetMessage(message, field));
}

}  // namespace

std::string digest_of(std::span<const Transaction> transactions) {
  std::string bytes;
  for (const Transaction& transaction : transactions) {
    const std::string operation = encoded_operation(transaction.to_proto());
    std::vector<RowAddress> rows = transaction.intent().affected_rows;
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());

    append_integer<std::uint32_t>(bytes, transaction.to_proto().operation_case());
    append_integer<std::uint64_t>(bytes, operation.size());
    bytes += operation;
    append_integer<std::uint64_t>(bytes, rows.size());
    for (const RowAddress& row : rows) append_integer(bytes, row.bits());
  }
  return hash128(bytes);
}

}  // namespace tiltyard::core
