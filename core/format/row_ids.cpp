#include "core/format/row_ids.h"

#include <cstdint>
#include <functional>
#include <span>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/u64_segment.h"
#include "tiltyard/row_ids.pb.h"

namespace tiltyard::core {
namespace {

/// A run of ids this long is smaller as a range of its own than as part of a list.
constexpr std::uint64_t kLongIdRun = 128;

template <class Sequence>
absl::StatusOr<Sequence> one_for_each_row(const pb::DataFragment& fragment, const char* name,
                                          absl::StatusOr<Sequence> sequence) {
  if (!sequence.ok()) {
    return about(absl::StrFormat("%s of fragment %d", name, fragment.id()), sequence.status());
  }
  if (sequence->size() != fragment.physical_rows()) {
    return corrupt("fragment %d has %d rows but %d %s", fragment.id(), fragment.physical_rows(),
                   sequence->size(), name);
  }
  return sequence;
}

absl::Status stored_outside_manifest(const pb::DataFragment& fragment, const char* name) {
  return unsupported("fragment %d keeps its %s outside the manifest", fragment.id(), name);
}

/// Checks the limit before any segment is decoded, because the decoded form can take a hundred
/// times the memory of the stored one.
template <class Parts, class SegmentOf = std::identity>
absl::Status check_listed_rows(const Parts& parts, SegmentOf segment = {}) {
  std::uint64_t listed = 0;
  for (const auto& part : parts) listed += listed_in(std::invoke(segment, part));
  if (listed <= kMaxListedRows) return absl::OkStatus();
  return unsupported("a sequence lists more than %d rows one by one", kMaxListedRows);
}

}  // namespace

absl::StatusOr<RowIds> parse_row_ids(std::string_view bytes) {
  pb::RowIdSequence message;
  if (!decode(bytes, message)) return corrupt("not a row id sequence");
  RETURN_IF_ERROR(check_listed_rows(message.segments()));
  U64SegmentReader reader;
  RowIds ids;
  for (const auto& segment : message.segments()) RETURN_IF_ERROR(reader.read(segment, ids));
  return ids;
}

absl::StatusOr<RowVersions> parse_row_versions(std::string_view bytes) {
  pb::RowVersionSequence message;
  if (!decode(bytes, message)) return corrupt("not a row version sequence");
  RETURN_IF_ERROR(check_listed_rows(message.runs(), &pb::RowVersionSequence::Run::span));
  U64SegmentReader reader;
  RowVersions versions;
  for (const auto& run : message.runs()) {
    RowIds span;
    RETURN_IF_ERROR(reader.read(run.span(), span));
    versions.append(run.version(), span.size());
  }
  return versions;
}

std::string serialize(const RowIds& ids) {
  pb::RowIdSequence message;
  for (std::span<const RowIds::Run> rest = ids.runs(); !rest.empty();) {
    std::size_t taken = 1;
    if (rest.front().count < kLongIdRun) {
      while (taken < rest.size() && rest[taken].count < kLongIdRun) ++taken;
    }
    *message.add_segments() = segment_of(rest.first(taken));
    rest = rest.subspan(taken);
  }
  return encode(message);
}

std::string serialize(const RowVersions& versions) {
  pb::RowVersionSequence message;
  for (const auto& [offset, count, version] : versions.runs()) {
    auto& run = *message.add_runs();
    run.mutable_span()->mutable_range()->set_start(offset);
    run.mutable_span()->mutable_range()->set_end(offset + count);
    run.set_version(version);
  }
  return encode(message);
}

absl::StatusOr<RowIds> row_ids_of(const pb::DataFragment& fragment) {
  if (fragment.has_external_row_ids() || fragment.has_column_row_ids()) {
    return stored_outside_manifest(fragment, "row ids");
  }
  return one_for_each_row(fragment, "row ids", parse_row_ids(fragment.inline_row_ids()));
}

absl::StatusOr<RowVersions> created_at_of(const pb::DataFragment& fragment) {
  constexpr const char* kName = "created_at stamps";
  if (fragment.created_at_case() == pb::DataFragment::CREATED_AT_NOT_SET) {
    return RowVersions(1, fragment.physical_rows());
  }
  if (!fragment.has_inline_created_at_versions()) return stored_outside_manifest(fragment, kName);
  return one_for_each_row(fragment, kName,
                          parse_row_versions(fragment.inline_created_at_versions()));
}

absl::StatusOr<RowVersions> last_updated_at_of(const pb::DataFragment& fragment) {
  constexpr const char* kName = "last_updated_at stamps";
  if (fragment.last_updated_at_case() == pb::DataFragment::LAST_UPDATED_AT_NOT_SET) {
    return RowVersions(1, fragment.physical_rows());
  }
  if (!fragment.has_inline_last_updated_at_versions()) {
    return stored_outside_manifest(fragment, kName);
  }
  return one_for_each_row(fragment, kName,
                          parse_row_versions(fragment.inline_last_updated_at_versions()));
}

}  // namespace tiltyard::core
