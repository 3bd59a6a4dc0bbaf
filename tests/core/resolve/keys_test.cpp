#include "core/change/keys.h"

#include "core/base/bytes.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using testing::Fails;
using testing::from_text;
using testing::IsOk;

/// The keys from `from` up to `to`. Field 0 is the number, and field 1 is "r" and the number.
KeySet given_keys(std::int64_t from, std::int64_t to,
                  const std::vector<std::int32_t>& fields = {0}) {
  InsertedKeys keys{.field_ids = fields};
  for (std::int64_t number = from; number < to; ++number) {
    auto& key = keys.keys.emplace_back();
    for (const std::int32_t field : fields) {
      key.push_back(field == 0 ? InsertedKeys::Part(number) : "r" + std::to_string(number));
    }
  }
  return key_set_of(keys).value();
}

std::optional<pb::KeyExistenceFilter> fold_keys(const std::vector<KeySet>& members) {
  std::vector<const KeySet*> pointers;
  pointers.reserve(members.size());
  for (const KeySet& member : members) pointers.push_back(&member);
  return folded_filter(pointers);
}

KeySet bloom_keys(std::int64_t from, std::int64_t to) {
  return {.filter = fold_keys({given_keys(from, to)}).value()};
}

KeySet filter_keys(const std::string& data) {
  return {.filter = from_text<pb::KeyExistenceFilter>("field_ids: 0 " + data)};
}

KeySet bloom_with_other_parameters() {
  KeySet keys = bloom_keys(1000, 1001);
  keys.filter.mutable_bloom()->set_probability(0.5);
  return keys;
}

// The hashes are of the encoded filters that Lance 13 recorded on inserting these keys.
TEST(Keys, MakeTheFilterThatLanceMakes) {
  const auto hash = [](const std::vector<std::int32_t>& fields) {
    return hash64(encode(fold_keys({given_keys(-50, 50, fields)}).value()));
  };
  EXPECT_EQ(hash({0}), 0x31C79A4A1749D0D3);
  EXPECT_EQ(hash({1}), 0x300AE2F32A6E5CF2);
  EXPECT_EQ(hash({0, 1}), 0xA9F17DBC54EA67E1);
}

TEST(Keys, AreToldApartUnlessOneIsShared) {
  const std::vector mine{given_keys(0, 500), bloom_keys(0, 500)};
  const std::vector disjoint{given_keys(500, 1000), bloom_keys(500, 1000), given_keys(0, 0),
                             bloom_keys(0, 0), filter_keys("exact {}")};
  for (const KeySet& a : mine) {
    for (const KeySet& b : disjoint) EXPECT_FALSE(may_share_key(a, b) || may_share_key(b, a));
    for (std::int64_t key = 0; key < 500; key += 25) {
      for (const KeySet& b : {given_keys(key, key + 1), bloom_keys(key, key + 1)}) {
        EXPECT_TRUE(may_share_key(a, b) && may_share_key(b, a)) << key;
      }
    }
  }
}

TEST(Keys, MayBeSharedWhenTheyCannotBeCompared) {
  const std::vector incomparable{
      given_keys(1000, 1001, {1}), filter_keys("exact { key_hashes: 1 }"),
      filter_keys("bloom { bitmap: 'short' num_bits: 40 }"), filter_keys("")};
  for (const KeySet& a : {given_keys(0, 1), bloom_keys(0, 1)}) {
    for (const KeySet& b : incomparable) EXPECT_TRUE(may_share_key(a, b) && may_share_key(b, a));
  }
  EXPECT_TRUE(may_share_key(bloom_keys(0, 1), bloom_with_other_parameters()));
}

TEST(Keys, CompareAndUniteExactFiltersInAnyOrder) {
  const KeySet a = filter_keys("exact { key_hashes: [9, 1, 5] }");
  const KeySet b = filter_keys("exact { key_hashes: [8, 7, 6, 1] }");
  EXPECT_TRUE(may_share_key(a, b));
  EXPECT_FALSE(may_share_key(a, filter_keys("exact { key_hashes: [8, 2] }")));
  EXPECT_TRUE(same(fold_keys({a, b}).value(),
                   filter_keys("exact { key_hashes: [1, 5, 6, 7, 8, 9] }").filter));
}

TEST(Keys, FoldIntoTheFilterOfTheirUnion) {
  const auto folded = fold_keys(
      {given_keys(0, 10), bloom_keys(5, 20), filter_keys("exact {}"), bloom_keys(20, 30)});
  EXPECT_TRUE(same(folded.value(), bloom_keys(0, 30).filter));
}

TEST(Keys, DoNotFoldWhenTheyCannotBeCompared) {
  EXPECT_FALSE(fold_keys({}));
  for (const KeySet& other : {given_keys(0, 1, {1}), filter_keys("exact { key_hashes: 1 }"),
                              bloom_with_other_parameters(), filter_keys("")}) {
    EXPECT_FALSE(fold_keys({bloom_keys(0, 1), other}));
  }
}

TEST(Keys, AreRefusedWhenMalformed) {
  EXPECT_THAT(key_set_of({}), Fails(absl::StatusCode::kInvalidArgument, "no field_ids"));
  EXPECT_THAT(key_set_of({.field_ids = {0, 1}, .keys = {{std::int64_t{1}}}}),
              Fails(absl::StatusCode::kInvalidArgument, "key 0 has 1 parts for 2 fields"));
  EXPECT_THAT(check_filter(bloom_keys(0, 1).filter), IsOk());
  for (const std::string& bloom : {std::string(), std::string("bitmap: 'short' num_bits: 40"),
                                   "bitmap: '" + std::string(32, 'x') + "' num_bits: 512"}) {
    EXPECT_THAT(check_filter(filter_keys("bloom {" + bloom + "}").filter),
                Fails(absl::StatusCode::kInvalidArgument, "Bloom"));
  }
}

}  // namespace
}  // namespace tiltyard::core
