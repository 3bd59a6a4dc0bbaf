#include "simulations/stock/writer.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "core/base/bytes.h"
#include "simulations/stock/key_filter.h"

namespace tiltyard::sim {
namespace {

using FragmentsById = std::map<std::uint64_t, pb::DataFragment>;
using FragmentField = google::protobuf::RepeatedPtrField<pb::DataFragment>;

/// The existing fragments that a transaction declares it touched.
struct Footprint {
  explicit Footprint(const pb::Transaction& transaction) {
    const auto add = [this](const FragmentField& changed, const auto& gone) {
      for (const auto& fragment : changed) post_images[fragment.id()] = &fragment;
      others.insert(gone.begin(), gone.end());
    };
    add(transaction.deletion().updated_fragments(), transaction.deletion().deleted_fragment_ids());
    add(transaction.update().updated_fragments(), transaction.update().removed_fragment_ids());
    for (const auto& group : transaction.rewrite().groups()) {
      for (const auto& fragment : group.old_fragments()) others.insert(fragment.id());
    }
    for (const auto& group : transaction.data_replacement().replacements()) {
      others.insert(group.fragment_id());
    }
    for (const auto& group : transaction.data_overlay().groups())
      others.insert(group.fragment_id());
  }

  std::map<std::uint64_t, const pb::DataFragment*> post_images;
  /// Fragments that it removed, rewrote or gave new values. Sharing one of these is always a
  /// conflict, since no rebase of rows can resolve it.
  std::set<std::uint64_t> others;
};

bool same_data_files(const pb::DataFragment& a, const pb::DataFragment& b) {
  return std::ranges::equal(a.files(), b.files(), core::same);
}

class StockBuilder {
 public:
  StockBuilder(Disk& disk, Random& random, const StockCommit& commit)
      : disk_(disk),
        random_(random),
        commit_(commit),
        mine_(commit.transaction),
        read_(*commit.versions.front()),
        head_(*commit.versions.back()),
        next_(commit.restored != nullptr ? commit.restored->file : head_.file) {
    for (const auto& fragment : next_.manifest.fragments()) fragments_[fragment.id()] = fragment;
    const pb::Manifest& head = head_.file.manifest;
    next_.transaction = commit.transaction;
    next_.manifest.set_version(head.version() + 1);
    next_.manifest.set_next_row_id(head.next_row_id());
    if (head.has_max_fragment_id()) next_.manifest.set_max_fragment_id(head.max_fragment_id());
  }

  std::optional<ManifestFile> build() {
    for (std::size_t i = 1; i < commit_.versions.size(); ++i) {
      if (!check(commit_.versions[i]->file.transaction)) return std::nullopt;
    }
    for (const std::uint64_t id : mine_.others) fragments_.erase(id);
    for (const auto& [id, post_image] : mine_.post_images) {
      if (!rebase(*post_image)) return std::nullopt;
    }
    apply(next_.transaction);
    finish();
    return std::move(next_);
  }

 private:
  /// Checks this commit against a transaction that it missed. Returns false on a conflict.
  bool check(const pb::Transaction& recorded) {
    const bool is_barrier =
        recorded.transaction_properties().contains("tiltyard.upkeep") && recorded.has_merge();
    if (is_barrier && commit_.transaction.has_append() && recorded.merge().preserves_nullability())
      return true;
    if (recorded.has_overwrite() || recorded.has_restore() || recorded.has_merge() ||
        recorded.has_project() || recorded.has_update_mem_wal_state()) {
      return false;
    }
    const pb::Update& update = commit_.transaction.update();
    if (update.has_inserted_rows() && may_have_inserted_my_keys(update.inserted_rows(), recorded))
      return false;
    const Footprint theirs(recorded);
    for (const std::uint64_t id : theirs.others) {
      if (mine_.others.contains(id) || mine_.post_images.contains(id)) return false;
    }
    // NOLINTNEXTLINE(readability-use-anyofallof): it also notes what is contested.
    for (const auto& [id, post_image] : theirs.post_images) {
      if (mine_.others.contains(id)) return false;
      if (!mine_.post_images.contains(id)) continue;
      const pb::DataFragment& seen = read_.fragment(static_cast<std::uint32_t>(id));
      if (!same_data_files(*post_image, seen)) return false;
      if (!core::same(post_image->deletion_file(), seen.deletion_file())) contested_.insert(id);
    }
    return true;
  }

  /// Merges this commit's deletions in one fragment with the head's. Returns false if one of its
  /// rows has been deleted meanwhile.
  bool rebase(pb::DataFragment post_image) {
    const auto id = static_cast<std::uint32_t>(post_image.id());
    if (contested_.contains(id)) {
      const Ids seen = read_.deleted_offsets(id);
      Ids deleted = head_.deleted_offsets(id);
      for (const std::uint32_t offset : decode_ids(*disk_.find(path_of_deletions(post_image)))) {
        if (!seen.contains(offset) && !deleted.insert(offset).second) return false;
      }
      if (deleted.size() == post_image.physical_rows()) {
        record_removal(id);
        return true;
      }
      write_deletions(disk_, random_, head_.number(), deleted, post_image);
      record(post_image);
    }
    fragments_[id] = std::move(post_image);
    return true;
  }

  /// Lance leaves the stale post-image in its record, beside the removal.
  void record_removal(std::uint32_t id) {
    fragments_.erase(id);
    pb::Transaction& mine = next_.transaction;
    if (mine.has_deletion()) mine.mutable_deletion()->add_deleted_fragment_ids(id);
    if (mine.has_update()) mine.mutable_update()->add_removed_fragment_ids(id);
  }

  void record(const pb::DataFragment& post_image) {
    pb::Transaction& mine = next_.transaction;
    FragmentField& recorded = mine.has_update()
                                  ? *mine.mutable_update()->mutable_updated_fragments()
                                  : *mine.mutable_deletion()->mutable_updated_fragments();
    *std::ranges::find(recorded, post_image.id(), &pb::DataFragment::id) = post_image;
  }

  void apply(pb::Transaction& mine) {
    pb::Manifest& manifest = next_.manifest;
    if (mine.has_overwrite()) {
      *manifest.mutable_fields() = mine.overwrite().schema();
      manifest.mutable_data_format()->set_file_format("lance");
      manifest.mutable_data_format()->set_version("2.0");
      manifest.set_reader_feature_flags(commit_.stable_row_ids ? kStableRowIdsFlag : 0);
    }
    if (mine.has_deletion() || mine.has_update()) mine.set_read_version(head_.number());
    if (mine.update_config().table_metadata_updates().replace()) manifest.clear_table_metadata();
    for (const auto* added : {&mine.overwrite().fragments(), &mine.append().fragments(),
                              &mine.update().new_fragments()}) {
      for (pb::DataFragment fragment : *added) {
        if ((manifest.reader_feature_flags() & kStableRowIdsFlag) != 0) stamp(fragment);
        add(fragment);
      }
    }
    if (!mine.has_rewrite()) return;
    for (auto& group : *mine.mutable_rewrite()->mutable_groups()) {
      for (auto& fragment : *group.mutable_new_fragments()) add(fragment);
    }
  }

  /// Moved rows bring their ids and the versions that created them.
  void stamp(pb::DataFragment& fragment) {
    const Numbers now(fragment.physical_rows(), next_.manifest.version());
    fragment.set_inline_last_updated_at_versions(encode_stamps(now));
    if (fragment.has_inline_row_ids()) return;
    Numbers ids(fragment.physical_rows());
    std::iota(ids.begin(), ids.end(), next_.manifest.next_row_id());
    next_.manifest.set_next_row_id(ids.back() + 1);
    fragment.set_inline_row_ids(encode_row_ids(ids));
    fragment.set_inline_created_at_versions(encode_stamps(now));
  }

  void add(pb::DataFragment& fragment) {
    pb::Manifest& manifest = next_.manifest;
    manifest.set_max_fragment_id(manifest.has_max_fragment_id() ? manifest.max_fragment_id() + 1
                                                                : 0);
    fragment.set_id(manifest.max_fragment_id());
    fragments_[fragment.id()] = fragment;
  }

  void finish() {
    pb::Manifest& manifest = next_.manifest;
    std::uint64_t flags = manifest.reader_feature_flags() & ~kDeletionsFlag;
    manifest.clear_fragments();
    for (auto& [id, fragment] : fragments_) {
      if (fragment.has_deletion_file()) flags |= kDeletionsFlag;
      *manifest.add_fragments() = std::move(fragment);
    }
    manifest.set_reader_feature_flags(flags);
    manifest.set_writer_feature_flags((manifest.writer_feature_flags() & ~kDeletionsFlag) | flags);
    manifest.mutable_writer_version()->set_library("lance");
    manifest.mutable_writer_version()->set_version("13.0.0");
    manifest.mutable_timestamp()->set_seconds(commit_.time / std::chrono::seconds(1));
    manifest.mutable_timestamp()->set_nanos(
        static_cast<std::int32_t>((commit_.time % std::chrono::seconds(1)).count()));
    manifest.set_transaction_file(std::to_string(next_.transaction.read_version()) + '-' +
                                  next_.transaction.uuid() + ".txn");
    next_.frame.reset();
  }

  Disk& disk_;
  Random& random_;
  const StockCommit& commit_;
  const Footprint mine_;
  const Scan& read_;
  const Scan& head_;
  ManifestFile next_;
  FragmentsById fragments_;
  /// This commit's fragments whose deletions have changed since its read version, according to the
  /// recorded transactions.
  std::set<std::uint64_t> contested_;
};

}  // namespace

void write_deletions(Disk& disk, Random& random, std::uint64_t read_version, const Ids& offsets,
                     pb::DataFragment& fragment) {
  pb::DeletionFile& file = *fragment.mutable_deletion_file();
  file.set_file_type(pb::DeletionFile::BITMAP);
  file.set_read_version(read_version);
  file.set_id(random.next());
  file.set_num_deleted_rows(offsets.size());
  disk.put(path_of_deletions(fragment), encode_ids(offsets));
}

std::optional<ManifestFile> build_as_stock(Disk& disk, Random& random, const StockCommit& commit) {
  return StockBuilder(disk, random, commit).build();
}

}  // namespace tiltyard::sim
