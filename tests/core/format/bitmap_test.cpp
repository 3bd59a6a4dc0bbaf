#include "core/format/bitmap.h"

#include <algorithm>
#include <iterator>
#include <random>

#include <absl/strings/escaping.h>

#include "tests/support/lance_files.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using testing::Fails;
using testing::IsOk;
using testing::packed;
using Values = std::vector<std::uint32_t>;

std::string roaring_words(std::initializer_list<std::uint16_t> words) {
  std::string bytes;
  for (const std::uint16_t word : words) bytes += packed(word);
  return bytes;
}

/// Sorted values that make each of a few containers an array, a bitset, runs, or absent.
Values random_values(std::mt19937& random) {
  Values values;
  for (const std::uint32_t key : {0, 1, 2, 7, 0xFFFF}) {
    const auto shape = random() % 4;
    for (std::uint32_t low = random() % 3; shape != 0 && low < 65536;) {
      const std::uint32_t end = std::min<std::uint32_t>(low + (shape == 3 ? 200 : 1), 65536);
      while (low < end) values.push_back((key << 16) | low++);
      low += random() % (shape == 2 ? 25 : 20'000);
    }
  }
  return values;
}

TEST(Bitmap, HasRoaringsPortableForm) {
  EXPECT_EQ(absl::BytesToHexString(Bitmap{5}.serialize()), "3a3000000100000000000000100000000500");
  EXPECT_EQ(Bitmap::below(100).serialize(),
            roaring_words({12347, 0}) + '\1' + roaring_words({0, 99, 1, 0, 99}));
  EXPECT_EQ(Bitmap::parse(Bitmap().serialize()).value(), Bitmap());
}

TEST(Bitmap, AgreesWithSortedVectors) {
  std::mt19937 random(1);
  for (int round = 0; round < 25; ++round) {
    const Values x = random_values(random);
    const Values y = random_values(random);
    // Parsed bitmaps have run containers, and the others do not.
    const Bitmap a = Bitmap::parse(Bitmap::of(x).serialize()).value();
    const Bitmap b = round % 2 == 0 ? Bitmap::of(y) : *Bitmap::parse(Bitmap::of(y).serialize());
    ASSERT_EQ(a.values(), x);

    Values either;
    Values both;
    Values only;
    std::ranges::set_union(x, y, std::back_inserter(either));
    std::ranges::set_intersection(x, y, std::back_inserter(both));
    std::ranges::set_difference(x, y, std::back_inserter(only));
    EXPECT_EQ((a | b).serialize(), Bitmap::of(either).serialize());
    EXPECT_EQ((Bitmap(a) |= b).serialize(), Bitmap::of(either).serialize());
    EXPECT_EQ((a & b).serialize(), Bitmap::of(both).serialize());
    EXPECT_EQ((a - b).serialize(), Bitmap::of(only).serialize());
    EXPECT_EQ(a.intersects(b), !both.empty());
    EXPECT_FALSE((a - b).intersects(b));
    EXPECT_EQ(b.contains_all(a), only.empty());
    EXPECT_TRUE((a | b).contains_all(a));

    for (std::uint32_t rank = 0; rank < x.size(); rank += 1 + (random() % 300)) {
      ASSERT_EQ(a.select(rank), x[rank]);
      ASSERT_EQ(a.rank(x[rank]), rank);
      ASSERT_EQ(b.rank(x[rank]), std::ranges::lower_bound(y, x[rank]) - y.begin());
    }
  }
}

TEST(Bitmap, GoesToIntervalsAndBack) {
  std::mt19937 random(2);
  for (int round = 0; round < 25; ++round) {
    const Values values = random_values(random);
    std::vector<Interval> expected;
    for (const std::uint32_t value : values) {
      if (expected.empty() || expected.back().last + 1 != value) expected.push_back({value, value});
      expected.back().last = value;
    }
    const Bitmap bitmap = Bitmap::of(values);
    ASSERT_EQ(bitmap.intervals(), expected);
    ASSERT_EQ(Bitmap::parse(bitmap.serialize())->intervals(), expected);
    std::ranges::shuffle(expected, random);
    ASSERT_EQ(Bitmap::of_intervals(expected).serialize(), bitmap.serialize());
  }
  const std::vector<Interval> everything = {{0, 0xFFFF'FFFF}};
  EXPECT_EQ(Bitmap::of_intervals(everything).intervals(), everything);
}

/// One container of runs, whether or not that is its best form. The last may end the container.
std::string any_runs(std::mt19937& random, Values& values) {
  const std::uint32_t longest = 1U << (random() % 14);
  std::string runs;
  for (std::uint32_t first = 65'535 - (random() % (2U << (random() % 16))); first < 65'536;) {
    const std::uint32_t end = std::min<std::uint32_t>(first + 1 + (random() % longest), 65'536);
    runs += packed<std::uint16_t>(first) + packed<std::uint16_t>(end - first - 1);
    while (first < end) values.push_back(first++);
    first += 1 + (random() % longest);
  }
  return roaring_words({12347, 0}) + '\1' + roaring_words({0}) +
         packed<std::uint16_t>(values.size() - 1) + packed<std::uint16_t>(runs.size() / 4) + runs;
}

TEST(Bitmap, TakesRunsThatNoLibraryWouldChoose) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    Values x;
    Values y;
    const Bitmap a = Bitmap::parse(any_runs(random, x)).value();
    Bitmap b = Bitmap::parse(any_runs(random, y)).value();
    if (round % 2 == 0) b = Bitmap::of(y);
    const Bitmap plain_a = Bitmap::of(x);
    const Bitmap plain_b = Bitmap::of(y);
    ASSERT_EQ(Bitmap::parse(a.serialize())->values(), x);
    ASSERT_EQ(a.serialize(), plain_a.serialize());
    ASSERT_EQ((Bitmap(a) |= b).serialize(), (plain_a | plain_b).serialize());
    ASSERT_EQ((Bitmap(b) |= a).serialize(), (plain_a | plain_b).serialize());
    ASSERT_EQ((a & b).serialize(), (plain_a & plain_b).serialize());
    ASSERT_EQ((a - b).serialize(), (plain_a - plain_b).serialize());
    ASSERT_EQ((b - a).serialize(), (plain_b - plain_a).serialize());
    ASSERT_EQ(a.intersects(b), plain_a.intersects(plain_b));
    ASSERT_EQ(a.contains_all(b), plain_a.contains_all(plain_b));
  }
}

TEST(Bitmap, ReachesTheLastOffset) {
  constexpr std::uint64_t kEnd = std::uint64_t{1} << 32;
  const Bitmap all = Bitmap::below(kEnd);
  EXPECT_EQ(all.size(), kEnd);
  EXPECT_EQ(all.rank(0xFFFF'FFFF), kEnd - 1);
  EXPECT_EQ(all.select(0xFFFF'FFFF), 0xFFFF'FFFF);
  EXPECT_TRUE(all.all_below(kEnd));
  EXPECT_FALSE(all.all_below(kEnd - 1));
  EXPECT_TRUE(Bitmap::below(0).all_below(0));
}

TEST(Bitmap, GivesEqualBytesForEqualSets) {
  // Sizes at which a container changes kind, reached from both sides.
  for (const std::uint32_t size : {1, 2, 3, 4, 4095, 4096, 4097, 65535, 65536}) {
    Bitmap shrunk = Bitmap::below(size + 1);
    shrunk.remove(size);
    const std::string bytes = Bitmap::of(shrunk.values()).serialize();
    EXPECT_EQ(shrunk.serialize(), bytes) << size;
    EXPECT_EQ(Bitmap::below(size).serialize(), bytes) << size;
    EXPECT_THAT(Bitmap::parse(bytes), IsOk()) << size;
  }
}

TEST(Bitmap, WritesARunThatEndsItsContainer) {
  for (const std::uint32_t length : {1, 2, 10, 4096, 4097, 65'536}) {
    const Bitmap run = Bitmap::below(65'536) - Bitmap::below(65'536 - length);
    const std::string bytes = Bitmap::of(run.values()).serialize();
    EXPECT_EQ(run.serialize(), bytes);
    EXPECT_EQ(Bitmap::parse(bytes).value(), run);
    EXPECT_EQ(Bitmap::parse(bytes).value().serialize(), bytes);
  }
}

TEST(Bitmap, RefusesEveryShapeThatWouldHarmRoaring) {
  const std::string with_runs = roaring_words({12347, 0}) + '\1';
  const std::vector<std::pair<std::string, std::string>> cases{
      {roaring_words({1, 0, 0, 0}), "cookie"},
      {roaring_words({12346, 0, 1, 1}), "too many containers"},
      {roaring_words({12346, 0, 1, 0, 0, 1, 16, 0, 9, 3}), "array is out of order"},
      {roaring_words({12346, 0, 1, 0, 0, 1, 16, 0, 3, 3}), "array is out of order"},
      {roaring_words({12346, 0, 2, 0, 4, 0, 4, 0, 24, 0, 26, 0, 1, 2}), "keys are out of order"},
      {roaring_words({12346, 0, 2, 0, 4, 0, 3, 0, 24, 0, 26, 0, 1, 2}), "keys are out of order"},
      {roaring_words({12346, 0, 1, 0, 0, 0, 17, 0, 5}), "stated position"},
      {roaring_words({12346, 0, 1, 0, 0, 4999, 16, 0}) + std::string(8192, '\xFF'), "misstated"},
      {with_runs + roaring_words({0, 9, 1, 65530, 9}), "leaves its container"},
      {with_runs + roaring_words({0, 0, 0}), "misstated"},
      {with_runs + roaring_words({0, 5, 1, 0, 9}), "misstated"},
      {with_runs + roaring_words({0, 9, 2, 0, 4, 3, 4}), "runs touch"},
      {with_runs + roaring_words({0, 9, 2, 20, 4, 0, 4}), "runs touch"},
      {Bitmap{5}.serialize() + 'x', "1 stray bytes"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT(Bitmap::parse(bytes), Fails(absl::StatusCode::kDataLoss, message));
  }
}

TEST(Bitmap, SurvivesDamageAtEveryByte) {
  const std::string whole = (Bitmap::below(70'000) | Bitmap{200'000, 200'002, 300'000}).serialize();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_THAT(Bitmap::parse(whole.substr(0, at)), Fails(absl::StatusCode::kDataLoss, "short"));
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = whole;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << bit));
      const auto read = Bitmap::parse(damaged);
      if (!read.ok()) continue;
      EXPECT_EQ(read->size(), 70'003);
      EXPECT_EQ(Bitmap::parse(read->serialize()).value(), *read);
    }
  }
}

TEST(Bitmap, ParsesOneAfterAnother) {
  const std::string bytes = Bitmap{1}.serialize() + Bitmap::below(50).serialize() + "rest";
  std::string_view rest = bytes;
  EXPECT_EQ(Bitmap::parse_prefix(rest).value(), Bitmap{1});
  EXPECT_EQ(::testing::PrintToString(Bitmap::parse_prefix(rest).value()),
            "{0, 1, 2, 3, 4, 5, 6, 7 and 42 more}");
  EXPECT_EQ(rest, "rest");
}

}  // namespace
}  // namespace tiltyard::core
