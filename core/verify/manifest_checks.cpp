#include "core/verify/manifest_checks.h"

#include <bit>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/manifest/scannable.h"
#include "core/table/columns.h"
#include "core/table/old_manifests.h"
#include "core/table/schema.h"

namespace tiltyard::core {
namespace {

void verify_feature_flags(const TableState& state, Findings& findings) {
  const pb::Manifest& header = state.header;
  const FragmentTotals& totals = state.fragments.totals();
  // A flag that is set needlessly does no harm. But a flag that a table keeps for life must be set
  // for both readers and writers, or for neither.
  std::uint64_t needed = (header.reader_feature_flags() | header.writer_feature_flags()) &
                         (kPermanentFlags | kStableRowIds);
  if (totals.any(FragmentTotals::kDeletionFile)) needed |= kDeletionFiles;
  if (totals.any(FragmentTotals::kOverlays)) needed |= kOverlayFiles;
  if (!header.base_paths().empty()) needed |= kBasePaths;

  std::uint64_t lacking = needed & ~(header.reader_feature_flags() & header.writer_feature_flags());
  for (; lacking != 0; lacking &= lacking - 1) {
    findings.problem("the table needs bit %d in reader_feature_flags and writer_feature_flags",
                     std::countr_zero(lacking));
  }
  if (const absl::Status writable = check_writable(header); !writable.ok()) {
    findings.note("tiltyard cannot commit to this table: %s", writable.message());
  }
}

void verify_fragment_counter(const TableState& state, Findings& findings) {
  const auto highest = state.fragments.max_id();
  // Old writers did not keep the counter.
  if (highest && state.header.has_max_fragment_id() && *highest > state.header.max_fragment_id()) {
    findings.problem("fragment %d is above max_fragment_id %d", *highest,
                     state.header.max_fragment_id());
  }
}

/// Checks one fragment after another against the table's header.
class FragmentLayoutCheck {
 public:
  FragmentLayoutCheck(const pb::Manifest& header, Findings& findings)
      : header_(header), checker_(header, header.fields()), findings_(findings) {}

  void verify(const pb::DataFragment& fragment) {
    for (const pb::DataFile& file : fragment.files()) verify_file(fragment.id(), file);
    if (findings_.passes(check_stored_once(fragment)) &&
        findings_.passes(check_scannable(fragment, checker_)) && !header_.fields().empty() &&
        !stores_a_column(fragment, checker_.schema())) {
      findings_.note(
          "fragment %d holds only dropped columns, and reads as nulls. Compact it or delete its "
          "rows: if Lance itself drops or renames a column first, it can no longer scan the table",
          fragment.id());
    }
    for (const pb::DataOverlayFile& overlay : fragment.overlays()) {
      if (overlay.has_shared_offset_bitmap())
        verify_offsets(fragment, overlay.shared_offset_bitmap());
      for (const std::string& bytes : overlay.field_coverage().offset_bitmaps()) {
        verify_offsets(fragment, bytes);
      }
    }
  }

 private:
  absl::Status check_stored_once(const pb::DataFragment& fragment) const {
    absl::flat_hash_set<std::int32_t> stored;
    for (const pb::DataFile& file : fragment.files()) {
      for (const std::int32_t id : file.fields()) {
        if (!checker_.schema().is_column(id) || stored.insert(id).second) continue;
        return corrupt("fragment %d stores field %d twice", fragment.id(), id);
      }
    }
    return absl::OkStatus();
  }

  void verify_file(std::uint64_t fragment, const pb::DataFile& file) {
    if (!paths_.insert(absl::StrFormat("%d/%s", file.base_id(), file.path())).second) {
      findings_.note("%s is in the table more than once, as when a commit is repeated",
                     file.path());
    }
    const bool legacy =
        FragmentTotals::version_bit(file.file_major_version(), file.file_minor_version()) ==
        FragmentTotals::version_bit(0, 0);
    if (!legacy && file.fields_size() != file.column_indices_size()) {
      findings_.problem("fragment %d gives %s %d fields, but %d column_indices", fragment,
                        file.path(), file.fields_size(), file.column_indices_size());
    }
    const std::string version = legacy ? "0.1" : file_version_of(file);
    const bool may_differ = !legacy && (header_.reader_feature_flags() & kMixedFileVersions) != 0;
    if (!may_differ && version != data_format_of(header_)) {
      findings_.problem("%s is of format %s, but the table's data_format is \"%s\"", file.path(),
                        version, data_format_of(header_));
    }
  }

  void verify_offsets(const pb::DataFragment& fragment, const std::string& bytes) {
    const auto offsets = Bitmap::parse(bytes);
    const std::string subject = absl::StrFormat("an overlay of fragment %d", fragment.id());
    if (findings_.passes(about(subject, offsets.status())) &&
        !offsets->all_below(fragment.physical_rows())) {
      findings_.problem("%s covers rows that it does not have", subject);
    }
  }

  const pb::Manifest& header_;
  FragmentChecker checker_;
  Findings& findings_;
  absl::flat_hash_set<std::string> paths_;
};

}  // namespace

void verify_manifest(const TableState& state, Findings& findings) {
  // Lance can drop a table's last column.
  if (!state.header.fields().empty()) findings.passes(check_schema(state.header.fields()));
  findings.passes(check_primary_key(FieldTree(state.header.fields())));
  if (!live_rows_of(state)) {
    findings.note("not checked: the counts of rows, which the manifest does not give reliably");
  }
  if (!state.indices.empty() && !has_reliable_bitmaps(state.header)) {
    findings.note(
        "not checked: the coverage of the indices, which Lance before 0.8.15 could get wrong. Any "
        "commit by a newer Lance works it out again");
  }
  verify_feature_flags(state, findings);
  verify_fragment_counter(state, findings);
  FragmentLayoutCheck layout(state.header, findings);
  state.fragments.for_each([&](const pb::DataFragment& fragment) { layout.verify(fragment); });
}

}  // namespace tiltyard::core
