// The coverage rules of tiltyard/indices.h. Each wraps the function of the same name in core/index.
#include <map>
#include <utility>

#include "api/indices/conversions.h"
#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/catch_up.h"
#include "core/index/system_entries.h"
#include "core/index/withdrawal.h"

namespace tiltyard::indices {

struct LineageAccess {
  static core::Lineage view(const Lineage& lineage) {
    return {lineage.exists_, lineage.ledger_.get()};
  }
};

namespace {

core::FragmentLookup lookup_by_id(const std::vector<Fragment>& fragments) {
  std::map<std::uint64_t, const Fragment*> by_id;
  for (const Fragment& fragment : fragments) by_id.emplace(fragment.id(), &fragment);
  return [by_id = std::move(by_id)](std::uint64_t id) {
    const auto found = by_id.find(id);
    return found == by_id.end() ? nullptr : found->second;
  };
}

/// Runs `withdraw` on a copy, which takes the place of `segments` only if it succeeds.
template <class Withdraw>
absl::StatusOr<Warnings> all_or_nothing(IndexList& segments, const Withdraw& withdraw) {
  IndexList copy = segments;
  Warnings warnings;
  RETURN_IF_ERROR(withdraw(copy, warnings));
  segments = std::move(copy);
  return warnings;
}

core::EntryStamp seeded_stamp(std::uint64_t version, const std::string& seed) {
  return {version, [seed] { return core::uuid_bytes_from(seed); }};
}

}  // namespace

RewriteList merge_rewritten_fields(const std::vector<Fragment>& before,
                                   const std::vector<Fragment>& after) {
  return core::merge_rewritten_fields(lookup_by_id(before), {after.begin(), after.end()});
}

RewriteList rewritten_physical_columns(const pb::Transaction& transaction, const pb::Schema& schema,
                                       const std::vector<Fragment>& before) {
  return core::rewritten_physical_columns(transaction, core::FieldTree(schema.fields()),
                                          lookup_by_id(before));
}

std::optional<std::string> external_history_path(const pb::Manifest& manifest,
                                                 const pb::IndexMetadata& reuse_entry) {
  return core::external_history_path(manifest, reuse_entry);
}

Lineage Lineage::unwalkable() {
  Lineage lineage;
  lineage.exists_ = true;
  return lineage;
}

absl::StatusOr<Lineage> Lineage::of(const TableVersion& version, const Files& files) {
  if (!core::has_tagged_entry(version.indices)) return Lineage();
  ASSIGN_OR_RETURN(core::Ledger ledger,
                   core::Ledger::load(version.manifest, core::find_reuse_entry(version.indices),
                                      lookup_in(files)));
  Lineage lineage = unwalkable();
  lineage.ledger_ = std::make_shared<const core::Ledger>(std::move(ledger));
  return lineage;
}

bool Lineage::walkable() const { return LineageAccess::view(*this).walkable(); }

std::optional<FragmentIds> Lineage::destinations_of(std::uint32_t fragment) const {
  if (!walkable()) return std::nullopt;
  return ledger_->destinations_of({fragment}).values();
}

std::optional<bool> Lineage::mentions(std::uint32_t fragment) const {
  if (!walkable()) return std::nullopt;
  return ledger_->sources().contains(fragment) || ledger_->destinations().contains(fragment);
}

absl::StatusOr<Warnings> prune_updated_fields_from_indices(IndexList& segments,
                                                           const FragmentIds& fragments,
                                                           const FieldIds& fields) {
  return all_or_nothing(segments, [&](IndexList& copy, Warnings& warnings) {
    return core::prune_updated_fields_from_indices(copy, core::Bitmap::of(fragments), fields,
                                                   warnings);
  });
}

absl::StatusOr<Warnings> withdraw_rewritten_coverage(IndexList& segments, const Lineage& lineage,
                                                     const FragmentIds& live,
                                                     const RewriteList& rewrites) {
  return all_or_nothing(segments, [&](IndexList& copy, Warnings& warnings) {
    return core::withdraw_rewritten_coverage(copy, LineageAccess::view(lineage),
                                             core::Bitmap::of(live), rewrites, warnings);
  });
}

absl::StatusOr<Warnings> withdraw_in_place_rewrites(IndexList& segments,
                                                    const RewriteList& rewrites,
                                                    const pb::Schema& schema,
                                                    const FragmentIds& live,
                                                    const Lineage& lineage) {
  return all_or_nothing(segments, [&](IndexList& copy, Warnings& warnings) {
    return core::withdraw_in_place_rewrites(copy, rewrites, core::FieldTree(schema.fields()),
                                            core::Bitmap::of(live), LineageAccess::view(lineage),
                                            warnings);
  });
}

absl::StatusOr<LogicalIndices> logical_index_segments(const IndexList& indices) {
  return core::logical_index_segments(indices);
}

absl::Status apply_mem_wal_index_coverage(IndexList& indices, const LogicalIndices& before,
                                          const TableVersion* read, std::uint64_t new_version,
                                          const std::string& seed) {
  ASSIGN_OR_RETURN(const core::StatePtr read_state, state_of(read));
  return core::apply_mem_wal_index_coverage(indices, before, read_state.get(),
                                            seeded_stamp(new_version, seed));
}

absl::Status withdraw_coverage_invalidated_after_build(IndexList& indices,
                                                       const std::vector<std::string>& names,
                                                       std::uint64_t new_version,
                                                       const std::string& seed) {
  return core::withdraw_coverage_invalidated_after_build(indices, names,
                                                         seeded_stamp(new_version, seed));
}

}  // namespace tiltyard::indices
