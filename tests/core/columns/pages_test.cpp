// Pages byte by byte. Whole files are tested against both Lances, in python/tests/.
#include <random>

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include "core/base/bytes.h"
#include "core/columns/bit_packing.h"
#include "core/columns/dictionary.h"
#include "core/columns/format_2_0.h"
#include "core/columns/format_2_1.h"
#include "core/columns/value_encodings.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using testing::Fails;
using testing::from_text;

ColumnType type_named(const std::string& name, std::vector<ColumnType> children = {}) {
  pb::Field field;
  field.set_logical_type(name);
  return ColumnType::of(field, std::move(children)).value();
}

std::vector<std::string> in_hex(const std::vector<std::string>& buffers) {
  std::vector<std::string> texts(buffers.size());
  std::ranges::transform(buffers, texts.begin(), absl::BytesToHexString);
  return texts;
}

/// `[["a", null], null, [], ["bc"]]`
const ColumnType kListOfText = type_named("list", {type_named("string")});
const Column kLists{
    .length = 4,
    .valid = {1, 0, 1, 1},
    .ends = {2, 2, 2, 3},
    .children = {{.length = 3, .valid = {1, 0, 1}, .data = "abc", .ends = {1, 1, 3}}}};

TEST(Pages, AreWhatLanceWritesInFormat20) {
  NewColumns columns;
  encode_2_0(kListOfText, kLists, Pages::kPlain, columns);
  EXPECT_EQ(absl::BytesToHexString(columns.at(0).at(0).encoding),
            "22120a0c120a0a080a060a040840120010041803");
  EXPECT_THAT(in_hex(columns[0][0].buffers),
              ElementsAre("0200000000000000060000000000000002000000000000000300000000000000"));
  EXPECT_THAT(in_hex(columns.at(1).at(0).buffers),
              ElementsAre("010000000000000005000000000000000300000000000000", "616263"));
}

TEST(Pages, HaveLevelsAndWideSizesInFormat22) {
  NewColumns columns;
  encode_2_1(kListOfText, kLists, ChunkSizes::kWide, Pages::kPlain, columns);
  EXPECT_THAT(in_hex(columns.at(0).at(0).buffers),
              ElementsAre("80000000",
                          "05000a000a0014000000000000000000"
                          "01000000010001000100000000000000"
                          "00000100020003000000000000000000"
                          "100000001100000011000000130000006162630000000000",
                          "04000000000000000000000000000000"));
}

TEST(Pages, PackValuesAcrossLanes) {
  // The first two words of lane 0 hold the values 0, 128, 256 and a part of 384, at 10 bits each.
  std::string group(packed_group_bytes(10), '\0');
  group.replace(0, 4, *from_hex("00000210"));
  group.replace(128, 4, *from_hex("6000020a"));
  std::string values;
  unpack_group(group, 10, 4, kPackedGroupValues, values);
  for (const std::uint32_t i : {0, 128, 256, 384, 512, 640})
    EXPECT_EQ(load<std::uint32_t>(values, std::size_t{4} * i), i);
}

absl::Status decode_page(const ColumnType& type, const std::string& layout, std::uint64_t rows,
                         const std::vector<std::string>& hex_buffers,
                         const std::string& more_fields = "") {
  pb::PageEncoding encoding;
  encoding.mutable_direct()->mutable_encoding()->set_type_url(std::string(kPageLayoutType));
  encoding.mutable_direct()->mutable_encoding()->set_value(
      encode(from_text<pb::PageLayout>(layout)) + more_fields);
  std::vector<std::string> buffers(hex_buffers.size());
  std::ranges::transform(hex_buffers, buffers.begin(),
                         [](const auto& hex) { return from_hex(hex).value(); });
  std::vector<const ColumnType*> path = {&type};
  if (!type.is_leaf()) path.push_back(&type.children.front());
  ByteBudget budget(1 << 20);
  return decode_page_2_1(path, {rows, &encoding, {buffers.begin(), buffers.end()}}, budget)
      .status();
}

TEST(Pages, ThatInflateAreRefusedBeforeTheyDo) {
  const ColumnType number = type_named("int64");
  const auto too_large = Fails(StatusCode::kUnimplemented, "more than 1048576 bytes");
  constexpr std::uint64_t kRows = std::uint64_t{1} << 32;
  EXPECT_THAT(decode_page(number, "constant { layers: 3 }", kRows, {}), too_large);
  EXPECT_THAT(decode_page(number, "constant { layers: 1 inline_value: '12345678' }", kRows, {}),
              too_large);
  EXPECT_THAT(
      decode_page(number, "full_zip { layers: 1 length_bits: 32 entries: 4000000000 }", 1, {""}),
      too_large);
  EXPECT_THAT(
      decode_page(number,
                  "mini_block { layers: 1 value_buffers: 1 slots: 1 "
                  "values { compressed { codec { scheme: 2 } values { flat { bits: 64 } } } } }",
                  1,
                  {"1000",
                   "0000080000000000"
                   "0000000000100000"}),
      too_large);
  EXPECT_THAT(decode_page(number,
                          "constant { layers: 3 definition_levels: 1000000000000 "
                          "definition { packing { bits: 16 packed { flat { bits: 0 } } } } }",
                          1, {"", "00"}),
              too_large);
}

TEST(Pages, ExpandSymbolsAndEscapesWithinEachValue) {
  pb::ValueEncoding encoding;
  encoding.mutable_fsst()->mutable_values()->mutable_variable();
  encoding.mutable_fsst()->set_symbols(std::string("\2\0\0\1TSSF", 8) + "tiltyardab??????\x08\x02");
  const auto expand = [&](const std::string& codes, const std::vector<std::uint32_t>& ends,
                          std::uint32_t most = 100) {
    ByteBudget budget(most);
    const Column coded{.length = ends.size(), .data = absl::HexStringToBytes(codes), .ends = ends};
    return decode_zipped(encoding, type_named("binary"), coded, budget);
  };
  const Column expected{.length = 3,
                        .data =
                            "ab!tiltyard\xff"
                            "ab",
                        .ends = {11, 11, 14}};
  EXPECT_EQ(expand("01ff2100ffff01", {4, 4, 7}).value(), expected);
  const auto damaged = Fails(StatusCode::kDataLoss, "a code without a symbol");
  EXPECT_THAT(expand("02", {1}).status(), damaged);
  EXPECT_THAT(expand("00ff01", {2, 3}).status(), damaged);
  EXPECT_THAT(expand("0000", {2}, 15).status(), Fails(StatusCode::kUnimplemented, "15 bytes"));

  // Symbols and escapes straddle the end of the buffer, at each of their places.
  for (std::uint32_t lead = 0; lead < 9; ++lead) {
    std::string codes;
    Column text;
    for (std::uint32_t i = 0; i < lead; ++i) codes += "ff21";
    for (int i = 0; i < 5000; ++i) codes += "00ff21";
    std::string value(lead, '!');
    for (int i = 0; i < 5000; ++i) value += "tiltyard!";
    text.append_bytes(value);
    text.append_bytes("ab");
    const std::vector<std::uint32_t> ends = {(2 * lead) + 15'000, (2 * lead) + 15'001};
    EXPECT_EQ(expand(codes + "01", ends, text.data.size()).value(), text);
    EXPECT_FALSE(expand(codes + "01", ends, text.data.size() - 1).ok());
  }
}

TEST(Pages, ThatAreSampledGetZstdOnlyIfItPays) {
  const ColumnType type = type_named("binary");
  for (const std::size_t letters : {4, 256}) {
    std::mt19937 random(letters);
    Column column;
    for (std::string value(100, '\0'); column.length < 20'000; column.append_bytes(value))
      std::ranges::generate(value, [&] { return static_cast<char>(random() % letters); });
    NewColumns columns;
    encode_2_1(type, column, ChunkSizes::kNarrow, Pages::kCompressed, columns);
    const NewPage& page = columns.at(0).at(0);
    EXPECT_EQ(page.buffers.at(1).size() < column.data.size() / 2, letters == 4);

    pb::PageEncoding encoding;
    encoding.mutable_direct()->mutable_encoding()->set_type_url(std::string(kPageLayoutType));
    encoding.mutable_direct()->mutable_encoding()->set_value(page.encoding);
    const StoredPage stored{page.length, &encoding, {page.buffers.begin(), page.buffers.end()}};
    ByteBudget budget(8 << 20);
    EXPECT_THAT(decode_page_2_1(std::array{&type}, stored, budget).value(), ElementsAre(column));
  }
}

TEST(Pages, FindADictionaryForValuesThatComeInLongCycles) {
  constexpr std::size_t kCount = 200'000;
  const auto distinct_in_cycles_of = [](std::uint64_t cycle) -> std::size_t {
    Column values{.length = kCount};
    for (std::uint64_t i = 0; i < kCount; ++i) append_integer(values.data, i % cycle);
    const auto found = Dictionary::of(ColumnType::of_width(8), values, 0, kCount, kCount / 2);
    return found ? found->items.length : 0;
  };
  for (const std::uint64_t cycle : {3, 4099, 50'000, 99'991})
    EXPECT_EQ(distinct_in_cycles_of(cycle), cycle);
  EXPECT_EQ(distinct_in_cycles_of(kCount), 0);
}

TEST(Pages, WithUnknownEncodingsAreRefusedByName) {
  const ColumnType number = type_named("int8");
  const auto refused = [](const std::string& what) {
    return Fails(StatusCode::kUnimplemented, what);
  };
  EXPECT_THAT(decode_page(number, "sparse: ''", 1, {}), refused("\"sparse\""));
  EXPECT_THAT(
      decode_page(number,
                  "full_zip { layers: 1 value_bits: 8 entries: 1 values { dictionary: '' } }", 1,
                  {"07"}),
      refused("\"dictionary\""));
  EXPECT_THAT(decode_page(number, "constant { layers: 3 }", 1, {}), testing::IsOk());
  EXPECT_THAT(decode_page(number, "constant { layers: 3 }", 1, {}, "\x12\x02\x58\x01"),
              refused("does not know"));
}

TEST(Pages, WhoseLevelsContradictEachOtherAreDamaged) {
  const auto with_levels = [](const std::string& repetition, const std::string& definition) {
    return decode_page(kListOfText, "constant { layers: [3, 6] }", 1, {repetition, definition});
  };
  const auto damaged = Fails(StatusCode::kDataLoss, "levels contradict");
  EXPECT_THAT(with_levels("01000000", "01000100"), testing::IsOk());
  EXPECT_THAT(with_levels("00000100", "01000100"),
              damaged);  // It goes on with a list that never began.
  EXPECT_THAT(with_levels("01000000", "03000100"), damaged);  // An empty list gets an item.
  EXPECT_THAT(with_levels("01000000", "01000200"), damaged);  // A list with an item turns null.
  EXPECT_THAT(with_levels("0100", "0400"), damaged);
  EXPECT_THAT(with_levels("0200", "0100"), damaged);
  EXPECT_THAT(with_levels("01000100", "01000100"), Fails(StatusCode::kDataLoss, "has 2 rows"));
}

/// Leaves and lists of leaves have loops of their own, which a struct around them goes without.
void expect_the_same_within_a_struct(std::vector<std::uint32_t> codes,
                                     std::vector<const ColumnType*> path) {
  const LevelScheme bare = LevelScheme::parse(codes, path).value();
  const ColumnType outer;
  codes.push_back(1);
  path.insert(path.begin(), &outer);
  const LevelScheme nested = LevelScheme::parse(codes, path).value();
  const auto expect_the_same = [&](const Entries& entries) {
    Column slots;
    for (std::size_t i = 0; i < entries.count; ++i)
      slots.length += bare.has_slot(entries.definition_at(i)) ? 1 : 0;
    ByteBudget budget(1000);
    const auto quick = assemble_layers(bare, entries, slots, budget);
    const auto general = assemble_layers(nested, entries, slots, budget);
    ASSERT_EQ(quick.status(), general.status());
    if (!quick.ok()) return;
    ASSERT_EQ(*quick, std::vector(general->begin() + 1, general->end()));
  };
  // Any three entries, with repetition levels below 4 and definition levels below 5.
  for (int number = 0; number < 20 * 20 * 20; ++number) {
    Levels repetition;
    Levels definition;
    for (const int digit : {number % 20, number / 20 % 20, number / 400}) {
      repetition.push_back(digit % 4);
      definition.push_back(digit / 4);
    }
    ASSERT_NO_FATAL_FAILURE(expect_the_same({3, repetition, definition})) << number;
    ASSERT_NO_FATAL_FAILURE(expect_the_same({3, repetition, {}})) << number;
    ASSERT_NO_FATAL_FAILURE(expect_the_same({3, {}, definition})) << number;
  }
}

TEST(Pages, OfCommonShapesAreAssembledAsAnyOther) {
  const ColumnType* const text = &kListOfText.children.front();
  for (const std::uint32_t item : {1, 3}) {
    expect_the_same_within_a_struct({item}, {text});
    for (const std::uint32_t list : {2, 4, 5, 6})
      expect_the_same_within_a_struct({item, list}, {&kListOfText, text});
  }
}

TEST(Pages, CannotHoldThousandsOfEmptyListsAmongBools) {
  const ColumnType type = type_named("list", {type_named("list", {type_named("bool")})});
  for (const std::uint32_t lists : {4097, 4098}) {
    const Column inner{.length = lists,
                       .ends = std::vector<std::uint32_t>(lists, 1),
                       .children = {{.length = 1, .data = "\x01"}}};
    const Column outer{.length = 2, .ends = {0, lists}, .children = {inner}};
    EXPECT_EQ(find_unencodable_row(type, outer), lists == 4097 ? std::nullopt : std::optional(1));
  }
}

}  // namespace
}  // namespace tiltyard::core
