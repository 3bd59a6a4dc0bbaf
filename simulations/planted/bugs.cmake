# plant(BUG CHECKER SEEDS FILE ORIGINAL MUTATION): at least one bug for each checker.

plant(mapping_off_by_one deleted_rows 100 core/change/row_map.cpp
  [[rank = source.first_rank + within;]]
  [[rank = source.first_rank + within - (PLANTED && within > 0 ? 1 : 0);]])

plant(skip_the_withdrawal indices 100 core/index/withdrawal.cpp
  [[if (rewrites.empty()) return]]
  [[if (rewrites.empty() || PLANTED) return]])

plant(ancestors_stay_covered indices 400 core/index/withdrawal.cpp
  [[Bitmap kept = covered - stale - (]]
  [[Bitmap kept = PLANTED ? covered - stale : covered - stale - (]])

plant(record_misleads_a_btree indices 600 core/manifest/index_rewrite.cpp
  [[if (same(before[i], draft_.indices[i]))]]
  [[if (PLANTED && kind_of(before[i]) == IndexKind::kBTree) {
      draft_.indices[i].set_fragment_bitmap(
          (**coverage_of(before[i]) - retired_by(rewrite_)).serialize());
    }
    if (same(before[i], draft_.indices[i]))]])

plant(fragment_outlives_its_columns readable 200 core/table/columns.cpp
  [[return schema.is_column(id); });]]
  [[return PLANTED || schema.is_column(id); });]])

plant(members_change_places rows 200 core/columns/binding.cpp
  [[bound.values.children.push_back(std::move(member.values));]]
  [[bound.values.children.insert(
        PLANTED && parent != kNoParent ? bound.values.children.begin() : bound.values.children.end(),
        std::move(member.values));]])

plant(record_hides_deletes deleted_rows 200 core/manifest/fold.cpp
  [[if (all_are(pb::Transaction::kAppend)) {]]
  [[if (all_are(pb::Transaction::kAppend) || (PLANTED && applied.size() > 1)) {]])

plant(row_ids_repeat fresh_ids 20 core/manifest/operations/row_lineage.cpp
  [[set_next_row_id(first + count);]]
  [[set_next_row_id(PLANTED ? first : first + count);]])
plant(moved_rows_look_new stamps 20 core/manifest/operations/moved_lineage.cpp
  [[.created_at = stamp->first}]]
  [[.created_at = stamp->first + (PLANTED ? 1 : 0)}]])

plant(keys_never_collide missed_conflict 200 core/resolve/row_rules.cpp
  [[if (!mine.keys) return {};]]
  [[if (!mine.keys || PLANTED) return {};]])
plant(folded_filter_forgets_keys missed_conflict 400 core/change/keys.cpp
  [[add_hash(united, hash);]]
  [[if (!PLANTED) add_hash(united, hash);]])
plant(deletes_conflict needless_conflict 20 core/resolve/row_rules.cpp
  [[if (mine.transaction.has_deletion() && theirs]]
  [[if (!PLANTED && mine.transaction.has_deletion() && theirs]])

plant(archive_is_not_asked exactly_once 100 core/resolve/open_group.cpp
  [[if (waiting.archived) return]]
  [[if (waiting.archived && !PLANTED) return]])
plant(duplicate_has_next_offset receipt 20 core/resolve/open_group.cpp
  [[outcome.duplicate = outcome.committed();]]
  [[outcome.duplicate = outcome.committed(); outcome.offset += PLANTED ? 1 : 0;]])
plant(key_is_ignored needless_refusal 200 core/resolve/open_group.cpp
  [[&& !member.has_key) {]]
  [[&& (!member.has_key || PLANTED)) {]])
plant(nobody_is_fenced fencing 100 core/resolve/open_group.cpp
  [[if (group_.base.fenced()) {]]
  [[if (group_.base.fenced() && !PLANTED) {]])
plant(group_hides_from_precondition precondition 200 core/resolve/open_group.cpp
  [[(member.expect_version == actual && group_.accepted.empty())]]
  [[(member.expect_version == actual && group_.accepted.empty()) ||
    (PLANTED && member.expect_version == group_.base.version())]])
plant(half_a_batch rows 20 core/resolve/open_group.cpp
  [[bytes_ += member->bytes;]]
  [[bytes_ += member->bytes;
    if (PLANTED && accepted.steps.size() > 1) accepted.steps.pop_back();]])

plant(fault_spreads_to_group needless_refusal 100 core/resolve/resolver.cpp
  [[if (reason == reasons.end()) continue;]]
  [[if (PLANTED) waiting.rejection = rejections.front().reason;
    if (reason == reasons.end()) continue;]])
plant(lost_group_goes_last order 100 core/resolve/resolver.cpp
  [[queue_.insert(queue_.begin(), std::move_iterator(group.waiting.begin()),]]
  [[queue_.insert(PLANTED ? queue_.end() : queue_.begin(), std::move_iterator(group.waiting.begin()),]])

plant(held_ones_are_overtaken order 200 core/resolve/holdback.cpp
  [[waiting.held = holdback.holds(*waiting.member);]]
  [[waiting.held = PLANTED ? waiting.history_wait == Waiting::HistoryWait::kWaiting || waiting.awaits_keys
                           : holdback.holds(*waiting.member);]])

# Only a rewind takes the index to a version that is no later. It keeps the deletions that were lost.
plant(key_index_misses_a_rewind keys 200 core/key_index/key_index.cpp
  [[if (load != nullptr && load->sources != hash_sources(fragment)) drop(fragment.id());]]
  [[if (load != nullptr && load->sources != hash_sources(fragment)) drop(fragment.id());
    else if (PLANTED && load != nullptr && state->header.version() <= state_->header.version()) return;]])
plant(key_index_misses_a_stock_version keys 200 core/key_index/key_index.cpp
  [[behind_.insert_or_assign(fragment.id(), fragment);]]
  [[if (PLANTED && load == nullptr && state->header.writer_version().library() == "lance") return;
    behind_.insert_or_assign(fragment.id(), fragment);]])

plant(nothing_is_shed useful_work 100 core/publish/load_shedder.cpp
  [[if (!is_wary() ||]]
  [[if (PLANTED || !is_wary() ||]])

plant(the_patient_are_shed needless_refusal 200 core/publish/load_shedder.cpp
  [[return now + std::min({margin,]]
  [[if (PLANTED) return latest;
    return now + std::min({margin,]])

plant(doubt_is_called_failure refused 100 actors/shared/pending_outcome.cpp
  [[if (was == State::kSent) {]]
  [[if (was == State::kSent && PLANTED) return deliver(core::failure(std::string(reason)));
    if (was == State::kSent) {]])
plant(giving_up_is_silent liveness 100 actors/shared/pending_outcome.cpp
  [[if (was == State::kWaiting) deliver]]
  [[if (was == State::kWaiting && !PLANTED) deliver]])
plant(failure_is_told_twice one_outcome 100 actors/shared/pending_outcome.cpp
  [[outcome.uuid = uuid_;]]
  [[outcome.uuid = uuid_;
    if (PLANTED && outcome.status == Outcome::Status::kFailed) done_(outcome);]])

plant(offsets_start_again offsets 20 core/manifest/version_encoding.cpp
  [[assert_continues_log(group, head, *candidate.frame);]]
  [[assert_continues_log(group, head, *candidate.frame);
    if (PLANTED) {
      Frame stored = *candidate.frame;
      stored.bytes = Frame::make(0, stored.epoch, stored.records).bytes;
      candidate.frame = std::make_shared<const Frame>(stored);
    }]])
plant(deletion_files_are_not_written readable 20 core/manifest/version_encoding.cpp
  [[candidate.files = std::move(draft.new_files);]]
  [[if (!PLANTED) candidate.files = std::move(draft.new_files);]])

plant(staged_files_are_not_synced durable 20 actors/log_writer/staged_file_checker.cpp
  [[lists.emplace_back(commit->staged_files);]]
  [[lists.emplace_back(commit->staged_files.data(), PLANTED ? 0 : commit->staged_files.size());]])
plant(lost_pages_are_believed durable 200 io/table/staged_files.cpp
  [[if (has_no_blobs)]]
  [[if (has_no_blobs || (PLANTED && absl::IsDataLoss(statuses[i])))]])
plant(columns_go_by_number missed_conflict 100 io/table/staged_files.cpp
  [[if (columns.other_names.empty())]]
  [[if (columns.other_names.empty() || PLANTED)]])
plant(any_name_will_do readable 100 core/format/paths.cpp
  [[if (std::ranges::all_of(name, absl::ascii_isascii) &&]]
  [[if (PLANTED) return absl::OkStatus();
    if (std::ranges::all_of(name, absl::ascii_isascii) &&]])
plant(stray_is_believed receipt 200 core/publish/manifest_put.cpp
  [[created_ && listed.listing->version == version]]
  [[created_ && (listed.listing->version == version ||
                 (PLANTED && listed.listing->tags.contains(version)))]])
plant(nothing_is_archived archive 20 actors/archiver/archiver.cpp
  [[if (frames.empty()) co_return]]
  [[if (frames.empty() || PLANTED) co_return]])
plant(repair_guesses_no_uuid repair 500 core/repair/salvage.cpp
  [[if (error == 0) return]]
  [[if (error == 0 || PLANTED) return]])
plant(rivals_go_unseen turns 200 core/publish/put_schedule.cpp
  [[if (listed.page.ok() &&]]
  [[if (!PLANTED && listed.page.ok() &&]])

plant(head_is_not_looked_for replaced_table 200 core/publish/publisher.cpp
  [[  outbox_.emit(std::move(effect));
}

void Publisher::await_files]]
  [[  outbox_.emit(PLANTED ? effect::WriteFiles{candidate} : std::move(effect));
}

void Publisher::await_files]])
plant(forks_go_unseen replaced_table 200 io/table/head_scan.cpp
  [[if (walk.forked())]]
  [[if (walk.forked() && !PLANTED)]])

plant(barrier_is_no_merge stale_writer 400 core/manifest/version_encoding.cpp
  [[if (is_barrier(only.properties, record))]]
  [[if (!PLANTED && is_barrier(only.properties, record))]])
plant(restore_is_no_anchor kept 1000 core/upkeep/survey.cpp
  [[return operation.has_restore() || operation.has_overwrite()]]
  [[return (operation.has_restore() && !PLANTED) || operation.has_overwrite()]])
plant(tags_are_ignored kept 100 core/upkeep/refs.cpp
  [[if (tag.branch.empty())]]
  [[if (tag.branch.empty() && !PLANTED)]])
plant(lease_ignores_marks leased 2000 io/table/upkeep/leases.cpp
  [[if (is_marked ||]]
  [[if ((is_marked && !PLANTED) ||]])
plant(deletion_files_stay garbage 100 core/upkeep/file_set.cpp
  [[if (!has_base &&]]
  [[if (!has_base && !(PLANTED && path.starts_with("_deletions/")) &&]])
plant(view_in_use_is_swept leased 2000 io/table/upkeep/sweep.cpp
  [[if (lease.ends > now) abandoned.erase]]
  [[if (lease.ends > now && !PLANTED) abandoned.erase]])
