// Steps that change the index list.
#include <utility>

#include "core/base/uuid.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {

void Stager::index() {
  const int field = pick_value_field();
  pb::IndexMetadata built;
  built.mutable_index_details()->set_type_url(
      random().one_of({kBitmapType, kBitmapType, kBTreeType, kZoneMapType}));
  const bool extends = random().chance(0.3);
  std::vector<pb::IndexMetadata> replaced;
  Ids fragments;
  for (const auto& [id, keys] : read().layout) {
    if (random().chance(0.9)) fragments.insert(id);
  }
  for (const Segment& segment : load_segments(workshop_.disk, read())) {
    if (segment.metadata->fields(0) != field) continue;
    if (extends) {
      *built.mutable_index_details() = segment.metadata->index_details();
      for (const std::uint32_t id : segment.coverage) fragments.erase(id);
    } else {
      replaced.push_back(*segment.metadata);
    }
  }
  if (!replaced.empty() && random().chance(0.2)) fragments.clear();
  if (fragments.empty() && replaced.empty()) return;

  std::vector<IndexSegment> segments;
  if (!fragments.empty()) {
    IndexEntries entries;
    for (const auto& [key, row] : read().contents.rows) {
      if (!fragments.contains(row.address.fragment)) continue;
      entries[reference_to(row, built, read())] = row.cells.at(field);
    }
    segments.push_back({.uuid = core::uuid_text(write_index(entries).uuid()),
                        .name = absl::StrFormat("on_%d", field),
                        .field_ids = {field},
                        .fragment_ids = {fragments.begin(), fragments.end()},
                        .details_type = built.index_details().type_url()});
  }
  Step& step = add_step(Kind::kIndex,
                        Transaction::create_index(read_version(), segments, std::move(replaced)));
  step.fragments = std::move(fragments);
  step.fields = {field};
}

void Stager::advance_mem_wal() {
  if (read().index_named(kMemWalEntry) == nullptr) {
    pb::CreateIndex create;
    pb::IndexMetadata& entry = *create.add_new_indices();
    entry.mutable_uuid()->set_uuid(fresh_uuid());
    entry.set_name(kMemWalEntry);
    entry.set_dataset_version(read().number());
    entry.mutable_index_details()->set_type_url("/lance.table.MemWalIndexDetails");
    add_step(Kind::kMemWal, {read_version(), std::move(create)});
    return;
  }
  const Value generation = fresh();
  Transaction transaction =
      Transaction::update_mem_wal_state(read_version(), {{core::uuid_from("shard"), generation}});
  add_step(Kind::kMemWal, std::move(transaction)).properties = {
      {kGenerationProperty, std::to_string(generation)}};
}

}  // namespace tiltyard::sim
