#include "core/table/old_manifests.h"

#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace tiltyard::core {
namespace {

/// Lance began to name itself in manifests when it stopped writing wrong `physical_rows`. That was
/// long before there was a `data_format`.
bool predates_writer_versions(const pb::Manifest& header) {
  return !header.has_writer_version() && !header.has_data_format();
}

bool is_by_lance_before(const pb::Manifest& header, const std::vector<int>& release) {
  if (header.writer_version().library() != "lance") return false;
  std::vector<int> numbers;
  for (const absl::string_view part : absl::StrSplit(header.writer_version().version(), '.')) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) return false;
  }
  return numbers < release;
}

}  // namespace

void infer_data_format(TableState& state) {
  pb::Manifest& header = state.header;
  if (header.has_data_format() || header.writer_version().library() != "lance") return;
  const std::uint32_t versions = state.fragments.totals().file_versions;
  const bool flagged = (header.writer_feature_flags() & kObsoleteV2Format) != 0;
  if (versions == 0 ? flagged : versions == FragmentTotals::version_bit(2, 0)) {
    header.mutable_data_format()->set_file_format("lance");
    header.mutable_data_format()->set_version("2.0");
  }
}

std::optional<std::uint64_t> physical_rows_of(const pb::DataFragment& fragment,
                                              const pb::Manifest& header) {
  if (fragment.physical_rows() == 0 || predates_writer_versions(header)) return std::nullopt;
  return fragment.physical_rows();
}

std::optional<std::uint64_t> deleted_rows_of(const pb::DataFragment& fragment) {
  const std::uint64_t deleted = fragment.deletion_file().num_deleted_rows();
  if (deleted == 0 && fragment.has_deletion_file()) return std::nullopt;
  return deleted;
}

std::optional<std::uint64_t> live_rows_of(const pb::DataFragment& fragment,
                                          const pb::Manifest& header) {
  if (FragmentTotals::of(fragment).any(FragmentTotals::kUncounted) ||
      predates_writer_versions(header)) {
    return std::nullopt;
  }
  return fragment.physical_rows() - fragment.deletion_file().num_deleted_rows();
}

std::optional<std::uint64_t> live_rows_of(const TableState& state) {
  const FragmentTotals& totals = state.fragments.totals();
  if (totals.any(FragmentTotals::kUncounted) ||
      (totals.fragments > 0 && predates_writer_versions(state.header))) {
    return std::nullopt;
  }
  return totals.physical_rows - totals.deleted_rows;
}

bool has_reliable_bitmaps(const pb::Manifest& header) {
  return !predates_writer_versions(header) && !is_by_lance_before(header, {0, 8, 15});
}

}  // namespace tiltyard::core
