// Archives on one store in memory, each as if in a process of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "io/async/block_on.h"
#include "io/store/memory_store.h"
#include "io/table/archive/archive.h"
#include "tests/support/blocking_store.h"
#include "tests/support/log_frames.h"
#include "tests/support/scripted_store.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {

using Frames = std::vector<core::FramePtr>;

/// A few frames make a merge, an index file or a full segment.
inline constexpr core::ArchiveTuning kTinyArchive{.max_segment_bytes = 4000,
                                                  .small_segment_bytes = 300,
                                                  .merge_width = 3,
                                                  .merge_buffer_bytes = 400,
                                                  .seek_bytes = 200};

/// Frames `first` up to `end` of a log whose frame `i` has two records and is of version 3i + 1.
inline Frames frames_between(std::uint64_t first, std::uint64_t end) {
  Frames frames;
  for (auto i = first; i < end; ++i) frames.push_back(frame_at(2 * i, 2, (3 * i) + 1));
  return frames;
}

inline std::vector<std::string> bytes_of(const Frames& frames) {
  std::vector<std::string> bytes;
  for (const auto& frame : frames) bytes.push_back(frame->bytes);
  return bytes;
}

inline std::string with_bit_flipped(std::string bytes, std::size_t bit) {
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  return bytes;
}

class BlockingArchive {
 public:
  explicit BlockingArchive(std::shared_ptr<io::Store> store,
                           const core::ArchiveTuning& tuning = kTinyArchive)
      : archive_(io::Files(std::move(store), loop_.post()), tuning) {}

  absl::Status refresh() { return loop_.finish(archive_.refresh()); }
  std::vector<OffsetRange> ranges() const { return archive_.ranges(); }
  std::size_t cached_bytes() const { return archive_.cached_bytes(); }
  absl::Status add(Frames frames) { return loop_.finish(archive_.add(std::move(frames))); }
  absl::StatusOr<Frames> read(std::uint64_t offset = 0, std::size_t max_bytes = 1 << 20) {
    return loop_.finish(archive_.read(offset, max_bytes));
  }
  absl::StatusOr<core::FramePtr> frame_of_version(std::uint64_t version) {
    return loop_.finish(archive_.frame_of_version(version));
  }
  /// Those of the offsets from `first` up to `end` whose uuid is found, at that offset.
  absl::StatusOr<std::size_t> count_found(std::uint64_t first, std::uint64_t end) {
    std::vector<std::string> uuids;
    for (auto offset = first; offset < end; ++offset) uuids.push_back(uuid_at(offset));
    const auto found = loop_.finish(archive_.find(uuids));
    if (!found.ok()) return found.status();
    std::size_t count = 0;
    for (std::size_t i = 0; i < uuids.size(); ++i) {
      const auto& logged = found->at(i);
      if (!logged) continue;
      EXPECT_EQ(logged->offset, first + i);
      EXPECT_EQ(logged->epoch, 3);
      EXPECT_EQ(logged->record.uuid(), uuids[i]);
      ++count;
    }
    return count;
  }

 private:
  io::BlockingLoop loop_;
  io::Archive archive_;
};

class ArchiveTest : public ::testing::Test {
 protected:
  using Kind = StoreCall::Kind;

  BlockingArchive open(const core::ArchiveTuning& tuning = kTinyArchive) {
    BlockingArchive archive(store, tuning);
    EXPECT_THAT(archive.refresh(), IsOk());
    return archive;
  }

  std::vector<std::string> paths_ending(const std::string& suffix) const {
    std::vector<std::string> paths;
    for (const std::string& name : disk.names({core::kLogFolder})) {
      if (name.ends_with(suffix)) paths.push_back(std::string(core::kLogFolder) + "/" + name);
    }
    return paths;
  }

  void replace_file(const std::string& path, std::string bytes) {
    ASSERT_THAT(disk.remove({path}), IsOk());
    ASSERT_THAT(disk.create(path, std::move(bytes)), IsOk());
  }

  void remove_all() { ASSERT_THAT(disk.remove(paths_ending("")), IsOk()); }

  /// Writes a segment as a coordinator would that had not seen the others.
  void plant(const Frames& frames) {
    std::vector<core::FrameView> views;
    for (const auto& frame : frames) views.push_back(core::expect_frame(frame->bytes).value());
    const core::Segment segment = core::encode_segment(views).value();
    ASSERT_THAT(disk.create(segment.name.path(), segment.bytes), IsOk());
  }

  /// A new process finds exactly the first `count` frames.
  void expect_frames(std::uint64_t count) {
    BlockingArchive archive = open();
    EXPECT_EQ(bytes_of(archive.read().value()), bytes_of(frames_between(0, count)));
    EXPECT_EQ(archive.count_found(0, (2 * count) + 5).value(), 2 * count);
  }

  /// The files, without faults.
  BlockingStore disk{std::make_shared<io::MemoryStore>()};
  std::shared_ptr<ScriptedStore> store = std::make_shared<ScriptedStore>(disk.get());
};

}  // namespace tiltyard::testing
