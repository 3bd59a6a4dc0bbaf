#include "core/table/fragment_list.h"

#include <random>

#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using testing::Fails;

pb::DataFragment sized_fragment(std::uint32_t id, std::uint64_t rows) {
  pb::DataFragment fragment;
  fragment.set_id(id);
  fragment.set_physical_rows(rows);
  return fragment;
}

TEST(FragmentList, EqualsAMapUnderRandomEdits) {
  std::mt19937 random(1);
  std::map<std::uint32_t, std::uint64_t> model;
  FragmentList list;
  for (int round = 0; round < 100; ++round) {
    FragmentEdits edits;
    for (int i = 0; i < 20; ++i) {
      const auto id = static_cast<std::uint32_t>(random() % 1500);
      if (random() % 3 == 0) {
        edits[id].reset();
        model.erase(id);
      } else {
        edits[id] = sized_fragment(id, model[id] = random() % 100);
      }
    }
    list = list.edited(edits);

    pb::Manifest manifest;
    ASSERT_TRUE(decode(join(list.encoded()), manifest));
    std::vector<std::pair<const std::uint32_t, std::uint64_t>> listed;
    std::uint64_t rows = 0;
    for (const auto& fragment : manifest.fragments()) {
      listed.emplace_back(fragment.id(), fragment.physical_rows());
      rows += fragment.physical_rows();
      ASSERT_TRUE(list.contains(fragment.id()));
    }
    ASSERT_TRUE(std::ranges::equal(listed, model));
    ASSERT_EQ(list.totals().physical_rows, rows);
  }
}

TEST(FragmentList, SharesUntouchedChunks) {
  const FragmentList before =
      FragmentList().edited({{1, sized_fragment(1, 5)}, {1000, sized_fragment(1000, 5)}});
  const FragmentList after = before.edited({{1001, sized_fragment(1001, 5)}});
  EXPECT_EQ(after.encoded().front(), before.encoded().front());
  std::vector<std::uint64_t> differing;
  const auto note = [&](const pb::DataFragment& fragment) { differing.push_back(fragment.id()); };
  after.for_each_differing_from(before, note);
  before.for_each_differing_from(after, note);
  EXPECT_THAT(differing, ElementsAre(1001));
}

TEST(FragmentList, RefusesARepeatedId) {
  const std::string bytes = encode(sized_fragment(7, 1));
  const std::vector<std::string_view> twice{bytes, bytes};
  EXPECT_THAT(FragmentList::parse(twice, {}),
              Fails(absl::StatusCode::kDataLoss, "7 is listed twice"));
}

}  // namespace
}  // namespace tiltyard::core
