#include "core/verify/manifest_checks.h"

#include <algorithm>
#include <bit>
#include <map>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/format/data_file.h"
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
      : header_(header), findings_(findings) {
    const FieldTree schema(header.fields());
    for (const std::int32_t id : schema.children(kNoParent)) {
      if (schema.find(id)->nullable()) continue;
      FieldIds& ids = required_[schema.path(id)] = schema.descendants(id);
      ids.push_back(id);
    }
  }

  void verify(const pb::DataFragment& fragment) {
    stored_.clear();
    for (const pb::DataFile& file : fragment.files()) verify_file(fragment.id(), file);
    for (const auto& [name, ids] : required_) {
      if (std::ranges::none_of(ids, [&](std::int32_t id) { return stored_.contains(id); })) {
        findings_.problem("fragment %d does not store \"%s\", which is not nullable", fragment.id(),
                          name);
      }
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
  void verify_file(std::uint64_t fragment, const pb::DataFile& file) {
    for (const std::int32_t id : file.fields()) {
      if (id != kTombstone && !stored_.insert(id).second) {
        findings_.problem("fragment %d stores field %d twice", fragment, id);
      }
    }
    if (!paths_.insert(absl::StrFormat("%d/%s", file.base_id(), file.path())).second) {
      findings_.note("%s is in the table more than once, as when a commit is repeated",
                     file.path());
    }
    if (file.file_major_version() < 2) return;
    if (file.fields_size() != file.column_indices_size()) {
      findings_.problem("fragment %d gives %s %d fields, but %d column_indices", fragment,
                        file.path(), file.fields_size(), file.column_indices_size());
    }
    const std::string version = version_of(file).text();
    if ((header_.reader_feature_flags() & kMixedFileVersions) == 0 &&
        version != header_.data_format().version()) {
      findings_.problem("%s is of format %s, but the table's data_format is \"%s\"", file.path(),
                        version, header_.data_format().version());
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
  Findings& findings_;
  std::map<std::string, FieldIds> required_;  // By column, the fields of which one must be stored.
  absl::flat_hash_set<std::int32_t> stored_;  // The fields that the current fragment stores.
  absl::flat_hash_set<std::string> paths_;
};

}  // namespace

void verify_manifest(const TableState& state, Findings& findings) {
  // Lance can drop a table's last column.
  if (!state.header.fields().empty()) findings.passes(check_schema(state.header.fields()));
  verify_feature_flags(state, findings);
  verify_fragment_counter(state, findings);
  FragmentLayoutCheck layout(state.header, findings);
  state.fragments.for_each([&](const pb::DataFragment& fragment) { layout.verify(fragment); });
}

}  // namespace tiltyard::core
