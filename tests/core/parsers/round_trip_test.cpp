// Seeded runs of the fuzzer's targets, so that every build checks them.
#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {
namespace {

constexpr std::uint64_t kRoundTripSeeds = 100;

class Parser : public ::testing::TestWithParam<std::size_t> {
 protected:
  static const ParserTarget& target() { return parser_targets()[GetParam()]; }
};

TEST_P(Parser, GivesBackWhatWasEncoded) {
  for (std::uint64_t seed = 0; seed < kRoundTripSeeds; ++seed) {
    RandomInput random(seed);
    const std::string bytes = target().generate(random);
    const auto again = target().reencode(bytes);
    ASSERT_THAT(again, IsOk()) << "seed " << seed;
    ASSERT_EQ(*again, bytes) << "seed " << seed;
  }
}

TEST_P(Parser, RefusesDamagedInputOrReadsItConsistently) {
  for (std::uint64_t seed = 0; seed < kRoundTripSeeds; ++seed) {
    RandomInput random(seed);
    std::string bytes = target().generate(random);
    for (int blows = 0; blows < 3; ++blows) {
      const std::size_t at = random.below(bytes.size() + 1);
      const std::string noise = random.bytes().substr(0, 1 + random.below(2));
      bytes.replace(at, random.below(8) == 0 ? bytes.size() : noise.size(), noise);
      ASSERT_TRUE(holds_on(target(), bytes)) << "seed " << seed << ": " << absl::CHexEscape(bytes);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Parser, ::testing::Range<std::size_t>(0, parser_targets().size()),
                         [](const auto& of) {
                           return std::string(parser_targets()[of.param].name);
                         });

}  // namespace
}  // namespace tiltyard::testing
