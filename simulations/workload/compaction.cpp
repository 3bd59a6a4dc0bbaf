// A compactor that keeps the order of rows or shuffles them, and proves it in any way or in none.
#include <algorithm>
#include <map>
#include <utility>

#include "core/base/bytes.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {

class Stager::Compaction {
 public:
  Compaction(Stager& stager, Order order)
      : stager_(stager),
        random_(stager.random()),
        read_(stager.read()),
        reserved_(stager.workshop_.reserved_ids),
        ordered_(order == Order::kKept),
        proves_(!stager.stock_ && random_.chance(0.85)),
        takes_ids_(!stager.stock_ && reserved_.size() >= kMostGroups * kMostOutputs),
        segments_(load_segments(stager.workshop_.disk, read_)) {}

  void stage() {
    const std::vector<std::uint32_t> ids = reserved_;
    for (const std::vector<std::uint32_t>& sources : plan()) rewrite_group(sources);
    if (groups_.empty()) return;
    const bool serves_indices = takes_ids_ && !read_.stable_row_ids() && !segments_.empty();
    const bool defers = serves_indices && ordered_ && random_.chance(0.5);
    std::vector<pb::RewrittenIndex> remapped;
    if (serves_indices && !defers) remapped = remap_indices();

    Step& step = stager_.add_step(
        Kind::kRewrite, Transaction::rewrite(stager_.read_version(), groups_, std::move(remapped)));
    Intent& intent = step.transaction.intent();
    if (takes_ids_) {
      const std::uint32_t lowest_id = ids.at(reserved_.size());
      intent.reserved = {lowest_id, ids.back() - lowest_id + 1};
    }
    if (defers) {
      intent.reuse_entry = reuse_entry();
    } else if (proves_ && ordered_) {
      intent.keeps_row_order = true;
    } else if (proves_) {
      intent.row_sources = sources_;
    }
    step.proved = proves_ || defers || read_.stable_row_ids();
    for (const RewriteGroup& group : groups_) {
      for (const Fragment& fragment : group.old_fragments) step.fragments.insert(fragment.id());
    }
  }

 private:
  static constexpr std::size_t kMostGroups = 2;
  static constexpr std::size_t kMostOutputs = 2;

  /// As Lance does, it only joins fragments that the same index segments cover.
  std::vector<std::vector<std::uint32_t>> plan() {
    std::map<std::vector<bool>, std::vector<std::uint32_t>> alike;
    for (const auto& [id, keys] : read_.layout) {
      std::vector<bool> covered;
      covered.reserve(segments_.size());
      for (const Segment& segment : segments_) covered.push_back(segment.coverage.contains(id));
      alike[covered].push_back(id);
    }
    std::vector<std::vector<std::uint32_t>> groups;
    for (auto& [covered, ids] : alike) {
      const std::size_t count = random_.between(2, 12);
      std::ranges::sort(groups.emplace_back(random_.sample(std::move(ids), count)));
    }
    return random_.sample(std::move(groups), kMostGroups);
  }

  void rewrite_group(const std::vector<std::uint32_t>& sources) {
    RewriteGroup& group = groups_.emplace_back();
    std::vector<RowKey> keys;
    for (const std::uint32_t id : sources) {
      group.old_fragments.push_back(read_.fragment(id));
      std::ranges::copy(read_.live_keys(id), std::back_inserter(keys));
    }
    if (!ordered_) keys = random_.sample(keys, keys.size());
    sources_.emplace_back();
    const auto split = keys.begin() + static_cast<std::ptrdiff_t>(
                                          random_.chance(0.3) ? random_.below(keys.size()) : 0);
    if (split != keys.begin()) group.new_fragments.push_back(copy_rows({keys.begin(), split}));
    group.new_fragments.push_back(copy_rows({split, keys.end()}));
  }

  Fragment copy_rows(const std::vector<RowKey>& keys) {
    std::uint32_t id = 0;
    if (takes_ids_) {
      id = reserved_.back();
      reserved_.pop_back();
    }
    std::vector<Cells> cells;
    Numbers ids;
    Numbers created;
    Numbers updated;
    for (const RowKey key : keys) {
      const Row& row = stager_.row(key);
      moves_[row.address.bits()] = RowAddress{id, static_cast<std::uint32_t>(cells.size())}.bits();
      sources_.back().push_back(row.address);
      cells.push_back(row.cells);
      ids.push_back(row.row_id);
      created.push_back(row.created_at);
      updated.push_back(row.updated_at);
    }
    Fragment fragment = stager_.write_fragment(read_.contents.columns, cells);
    fragment.set_id(id);
    if (read_.stable_row_ids()) {
      fragment.set_inline_row_ids(encode_row_ids(ids));
      fragment.set_inline_created_at_versions(encode_stamps(created));
      fragment.set_inline_last_updated_at_versions(encode_stamps(updated));
    }
    return fragment;
  }

  std::vector<pb::RewrittenIndex> remap_indices() {
    std::vector<pb::RewrittenIndex> remapped;
    for (const Segment& segment : segments_) {
      const auto is_covered = [&](const RewriteGroup& group) {
        return segment.coverage.contains(group.old_fragments.front().id());
      };
      if (std::ranges::none_of(groups_, is_covered)) continue;
      IndexEntries entries;
      for (const auto& [address, value] : segment.entries) {
        entries[moves_.contains(address) ? moves_.at(address) : address] = value;
      }
      *remapped.emplace_back().mutable_old_id() = segment.metadata->uuid();
      *remapped.back().mutable_new_id() = stager_.write_index(entries);
    }
    return remapped;
  }

  pb::ReuseGroup record_of(const RewriteGroup& group) const {
    const auto digest = [](const Fragment& fragment, pb::FragmentDigest& into) {
      into.set_id(fragment.id());
      into.set_physical_rows(fragment.physical_rows());
      into.set_num_deleted_rows(fragment.deletion_file().num_deleted_rows());
    };
    pb::ReuseGroup record;
    std::string& survivors = *record.mutable_survivors();
    core::append_integer(survivors, std::uint64_t{group.old_fragments.size()});
    for (const Fragment& fragment : group.old_fragments) {
      const auto id = static_cast<std::uint32_t>(fragment.id());
      digest(fragment, *record.add_sources());
      Ids offsets;
      for (const RowKey key : read_.live_keys(id)) offsets.insert(stager_.row(key).address.offset);
      core::append_integer(survivors, id);
      survivors += encode_ids(offsets);
    }
    for (const Fragment& fragment : group.new_fragments)
      digest(fragment, *record.add_destinations());
    return record;
  }

  pb::IndexMetadata reuse_entry() {
    pb::ReuseHistory history = reuse_history_of(read_);
    const bool is_tagged = stager_.workshop_.features.tagged_history;
    if (!is_tagged) history.add_legacy_versions()->set_dataset_version(read_.number());
    Ids fragments;
    for (const RewriteGroup& group : groups_) {
      const pb::ReuseGroup record = record_of(group);
      for (const Fragment& fragment : group.new_fragments) fragments.insert(fragment.id());
      if (!is_tagged) {
        *history.mutable_legacy_versions()->rbegin()->add_groups() = record;
        continue;
      }
      for (const Fragment& fragment : group.old_fragments) fragments.insert(fragment.id());
      pb::ReuseTransition& transition = *history.add_transitions();
      *transition.mutable_sources() = record.sources();
      *transition.mutable_destinations() = record.destinations();
      transition.mutable_ordered_compaction()->set_survivors(record.survivors());
    }
    pb::ReuseDetails details;
    details.set_inline_history(history.SerializeAsString());
    pb::IndexMetadata entry;
    entry.mutable_uuid()->set_uuid(stager_.fresh_uuid());
    entry.set_name(kReuseEntry);
    entry.set_dataset_version(read_.number());
    entry.set_fragment_bitmap(encode_ids(fragments));
    entry.set_index_version(is_tagged ? 1 : 0);
    entry.mutable_index_details()->set_type_url("/lance.table.FragmentReuseIndexDetails");
    entry.mutable_index_details()->set_value(details.SerializeAsString());
    return entry;
  }

  Stager& stager_;
  Random& random_;
  const TableVersion& read_;
  std::vector<std::uint32_t>& reserved_;
  bool ordered_;
  bool proves_;
  bool takes_ids_;
  std::vector<Segment> segments_;
  std::vector<RewriteGroup> groups_;
  /// For each group, the old address of each new row.
  std::vector<std::vector<RowAddress>> sources_;
  /// From old addresses to new ones. It means something only with reserved ids.
  std::map<std::uint64_t, std::uint64_t> moves_;
};

void Stager::compact(Order order) { Compaction(*this, order).stage(); }

void Stager::reserve_fragments() {
  const auto count = static_cast<std::uint32_t>(random().between(1, 12));
  add_step(Kind::kReserve, Transaction::reserve_fragments(read_version(), count));
}

}  // namespace tiltyard::sim
