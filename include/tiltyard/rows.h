// Rows as values, for `Transaction::insert`, `upsert` and `delete_keys`. See docs/rows.md.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/schema.pb.h"

// The two structs of Arrow's C Data Interface. Whatever fills them in also defines them.
struct ArrowArray;
struct ArrowSchema;

namespace tiltyard {

namespace core {
struct Batch;
}

/// The most that one `Rows` may hold. Stage anything larger with Lance.
inline constexpr std::size_t kMaxRowsBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxRowsCount = std::size_t{1} << 21;

enum class RowWriteKind : std::uint8_t { kInsert, kUpsert, kDeleteKeys };

/// Named columns of one length, checked and copied. Immutable, cheap to copy, safe on any thread.
///
/// Malformed input is InvalidArgument, which names the column and the row, counted from 0. A type
/// that tiltyard cannot write, or input past the limits, is Unimplemented.
class Rows {
 public:
  /// A record batch, as a struct array. It releases both arguments, whether it succeeds or not.
  static absl::StatusOr<Rows> from_arrow(ArrowSchema* schema, ArrowArray* array);
  /// All the batches of an Arrow IPC stream or file. Safe on any input.
  static absl::StatusOr<Rows> from_ipc(std::string_view bytes);

  std::size_t size() const;
  /// The schema of a new table for these rows.
  pb::Schema schema() const;

  /// These two are for the library's own use.
  explicit Rows(std::shared_ptr<const core::Batch> batch) : batch_(std::move(batch)) {}
  const std::shared_ptr<const core::Batch>& batch() const { return batch_; }

 private:
  std::shared_ptr<const core::Batch> batch_;
};

/// The schema of a new table with these columns. The argument stays the caller's to release.
absl::StatusOr<pb::Schema> schema_from_arrow(const ArrowSchema* schema);

/// Makes rows without Arrow. Lists and structs need Arrow.
///
///     RowsBuilder builder({{"id", "int64"}, {"name", "string"}});
///     Rows rows = builder.add({7, "seven"}).add({8, std::nullopt}).finish().value();
class RowsBuilder {
 public:
  struct Column {
    std::string name;
    /// As Lance names it: "int32", "double", "bool", "string", "binary", "timestamp:us:UTC",
    /// "fixed_size_list:float:128" and so on.
    std::string type;
    /// Matters only if the rows create the table.
    bool nullable = true;
  };

  /// An integer serves any integer, date or time that it fits, and a `double` serves "float" too.
  /// Text serves strings, and as bytes any binary, decimal or other type of just that width. Text
  /// and vectors are borrowed until `add` returns.
  struct Value {
    // NOLINTBEGIN(google-explicit-constructor): a row is written as a list of plain values.
    Value(std::nullopt_t /*null*/) {}
    Value(std::nullptr_t) {}
    template <std::same_as<bool> Bool>
    Value(Bool value) : held(value) {}
    template <std::signed_integral Integer>
    Value(Integer value) : held(std::int64_t{value}) {}
    template <std::unsigned_integral Integer>
      requires(!std::same_as<Integer, bool>)
    Value(Integer value) : held(std::uint64_t{value}) {}
    Value(double value) : held(value) {}
    Value(const char* text) {
      if (text != nullptr) held = std::string_view(text);
    }
    Value(std::string_view text) : held(text) {}
    Value(const std::string& text) : held(std::string_view(text)) {}
    Value(std::span<const float> items) : held(items) {}
    Value(const std::vector<float>& items) : held(std::span(items)) {}
    template <class Held>
    Value(const std::optional<Held>& value) : Value(value ? Value(*value) : Value(std::nullopt)) {}
    // NOLINTEND(google-explicit-constructor)

    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view,
                 std::span<const float>>
        held;
  };

  explicit RowsBuilder(const std::vector<Column>& columns);
  RowsBuilder(std::initializer_list<Column> columns) : RowsBuilder(std::vector(columns)) {}
  RowsBuilder(RowsBuilder&& other) noexcept;
  RowsBuilder& operator=(RowsBuilder&& other) noexcept;
  RowsBuilder(const RowsBuilder&) = delete;
  RowsBuilder& operator=(const RowsBuilder&) = delete;
  ~RowsBuilder();

  /// One value for each column, in order. `finish` reports the first that does not fit.
  RowsBuilder& add(std::span<const Value> row);
  RowsBuilder& add(std::initializer_list<Value> row) { return add({row.begin(), row.size()}); }
  /// The rows added since the last call. The builder can then be used again.
  absl::StatusOr<Rows> finish();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tiltyard
