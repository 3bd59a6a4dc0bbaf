// Past each limit, the refusal comes before the memory or the work that the input asks for.
#include "core/base/limits.h"

#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/change/affected_rows.h"
#include "core/change/row_map.h"
#include "core/format/data_file.h"
#include "core/format/deletion_file.h"
#include "core/format/row_ids.h"
#include "core/table/manifest_file.h"
#include "core/table/schema.h"
#include "tests/core/resolve/small_table.h"
#include "tests/support/core_table.h"
#include "tests/support/lance_files.h"
#include "tests/support/text_proto.h"
#include "tiltyard/row_ids.pb.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {
namespace {

using testing::from_text;
using testing::packed;

constexpr std::size_t kMemoryCap = 48 * kMiB;

/// Lets this process grow by `kMemoryCap` and no more, and ends it if it spins.
void cap_resources() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = (pages * getpagesize()) + kMemoryCap;
  const rlimit memory{bytes, bytes};
  const rlimit seconds{60, 60};
  if (pages == 0 || setrlimit(RLIMIT_AS, &memory) != 0 || setrlimit(RLIMIT_CPU, &seconds) != 0) {
    std::_Exit(2);
  }
}

/// Runs `attempt` in a child process under the cap.
template <class Attempt>
void expect_refusal(const std::string& message, const Attempt& attempt) {
  const auto child = [&] {
    cap_resources();
    const absl::Status status = attempt();
    std::cerr << status;
    std::_Exit(status.ok() ? 1 : 0);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), message);
}

/// Bytes that take no memory, and end the process that looks at any of them.
class Untouchable {
 public:
  explicit Untouchable(std::size_t size)
      : size_(size), start_(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {}
  Untouchable(const Untouchable&) = delete;
  Untouchable& operator=(const Untouchable&) = delete;
  ~Untouchable() { munmap(start_, size_); }

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  std::size_t size_;
  void* start_;
};

/// With the default, Arrow's, type of deletion file.
pb::DataFragment fragment_of_rows(std::uint64_t rows) {
  pb::DataFragment fragment;
  fragment.set_physical_rows(rows);
  return fragment;
}

TEST(Limits, TheCapOfTheseTestsBites) {
  const auto exceed = []() noexcept {  // NOLINT(bugprone-exception-escape): it is meant to die.
    cap_resources();
    std::cerr << std::string(2 * kMemoryCap, 'x').find('y');
  };
  EXPECT_DEATH(exceed(), "");
}

TEST(Limits, FilesThatAreTooLargeAreNotLookedAt) {
  const Untouchable transaction(kMaxTransactionBytes + 1);
  expect_refusal("the limit is", [&] { return Transaction::parse(transaction.bytes()).status(); });
  const Untouchable manifest(kMaxManifestBytes + 1);
  expect_refusal("larger than", [&] { return parse_manifest_file(manifest.bytes()).status(); });
  const Untouchable deletions(kMaxDeletionFileBytes + 1);
  expect_refusal("larger than", [&] {
    return parse_deletion_file(fragment_of_rows(1), deletions.bytes()).status();
  });
}

TEST(Limits, ACompressedDeletionFileCannotBlowUp) {
  testing::ArrowFile bomb{.values = std::vector<std::uint32_t>(kMaxArrowDeletions + 1)};
  const std::string frame = bomb.value_buffer().substr(sizeof(std::uint64_t));
  ASSERT_LT(frame.size(), kMiB);
  const auto refusal_of = [&](const std::string& message, std::uint64_t count,
                              std::uint64_t stated_bytes) {
    bomb.stated_count = count;
    const std::string file = bomb.bytes_around(packed(stated_bytes) + frame);
    expect_refusal(message, [&] {
      return parse_deletion_file(fragment_of_rows(kMaxFragmentRows), file).status();
    });
  };
  refusal_of("may have 16777216", bomb.values.size(), 4 * bomb.values.size());
  refusal_of("cannot decompress to", 10, 4 * bomb.values.size());
  refusal_of("do not decompress", 10, 40);
}

TEST(Limits, ADataFileCannotAskForMoreOfItself) {
  constexpr std::uint64_t kFileSize = std::uint64_t{1} << 40;
  const auto tail_needed = [](std::uint64_t distance, std::uint64_t schema_size) {
    const std::string tail = packed(kFileSize - distance, schema_size) + std::string(16, '\0') +
                             packed(kFileSize - 56, 1U, 1U, std::uint16_t{2}, std::uint16_t{1});
    return data_file_tail_needed(tail + "LANC", kFileSize).status();
  };
  EXPECT_TRUE(tail_needed(kMaxDataFileTailBytes, kMaxDataFileSchemaBytes).ok());
  expect_refusal("from its end", [&] { return tail_needed(kMaxDataFileTailBytes + 1, 1); });
  expect_refusal("schema is larger",
                 [&] { return tail_needed(kMaxDataFileTailBytes, kMaxDataFileSchemaBytes + 1); });
}

TEST(Limits, RowIdsAreCountedBeforeTheyAreExpanded) {
  // Each set bit is a run of its own. Neither half passes the limit alone.
  pb::RowIdSequence sequence;
  for (int half = 0; half < 2; ++half) {
    auto& range = *sequence.add_segments()->mutable_range_with_bitmap();
    range.set_bitmap(std::string((kMaxListedRows / 8) + 1, '\x55'));
    range.set_end(range.bitmap().size() * 8);
  }
  const std::string bytes = encode(sequence);
  expect_refusal("one by one", [&] { return parse_row_ids(bytes).status(); });
}

TEST(Limits, AffectedRowsAreCheckedBeforeTheyAreAllBitmaps) {
  testing::CoreTable table;
  table.commit(Transaction::create(schema_of({0, 1}), {fragment_of({0})}));
  const auto one_row_in_each = [&table](std::uint32_t fragments) {
    std::vector<RowAddress> rows(fragments);
    for (std::uint32_t id = 0; id < fragments; ++id) rows[id].fragment = id;
    return table.stage(Transaction::delete_rows(1, std::move(rows)), table.head()).status();
  };
  expect_refusal("no fragment 1", [&] { return one_row_in_each(300'000); });
  expect_refusal("in more than", [&] { return one_row_in_each(kMaxAffectedFragments + 1); });
}

TEST(Limits, RangesOfRowsCannotPassAFragmentOrBeListed) {
  const std::string too_long =
      encode(from_text<pb::RowIdSequence>("segments { range { end: 4294967297 } }"));
  expect_refusal("more rows than", [&] { return parse_row_ids(too_long).status(); });

  const Bitmap all = Bitmap::below(kMaxListedRows + 1);
  expect_refusal("the limit is", [&] { return RowIds(0, all.size()).without(all).status(); });

  // The same ids, with the second half first.
  const auto stored = [&](const RowIds& ids) {
    pb::DataFragment fragment = fragment_of_rows(ids.size());
    fragment.set_inline_row_ids(serialize(ids));
    return fragment;
  };
  RowIds swapped(1000, all.size() - 1000);
  swapped.append(0, 1000);
  pb::RewriteGroup group;
  *group.add_old_fragments() = stored(RowIds(0, all.size()));
  *group.add_new_fragments() = stored(swapped);
  expect_refusal("may reorder", [&] { return RowMap::from_row_ids(group, {{0, all}}).status(); });
}

TEST(Limits, FragmentsHave32BitIdsAndOffsets) {
  for (const char* text : {"id: 4294967295 physical_rows: 1", "physical_rows: 4294967297"}) {
    const std::string bytes = encode(from_text<pb::DataFragment>(text));
    const std::vector<std::string_view> encoded = {bytes};
    expect_refusal("fragment", [&] { return FragmentList::parse(encoded, {}).status(); });
  }
}

TEST(Limits, ADeepSchemaExhaustsNoStack) {
  Fields fields;
  for (int id = 0; id < 100'000; ++id) {
    pb::Field& field = *fields.Add();
    field.set_name("nested");
    field.set_logical_type("struct");
    field.set_id(id);
    field.set_parent_id(id - 1);
  }
  expect_refusal("more than 64 deep", [&] { return check_schema(fields); });
}

}  // namespace
}  // namespace tiltyard::core
