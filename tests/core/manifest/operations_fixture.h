// A table in memory that takes transactions written as text, with nothing rebased.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "core/base/status.h"
#include "core/change/validate/validate.h"
#include "core/format/row_ids.h"
#include "core/manifest/apply.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {

/// The text of a DataFile of version 2.0.
inline std::string file_text(const std::string& path, const std::vector<int>& fields = {0, 1}) {
  std::vector<int> columns;
  while (columns.size() < fields.size()) columns.push_back(static_cast<int>(columns.size()));
  return absl::StrFormat("{ path: '%s' fields: [%s] column_indices: [%s] file_major_version: 2 }",
                         path, absl::StrJoin(fields, ","), absl::StrJoin(columns, ","));
}

/// The text of a fragment of one file with both columns.
inline std::string fragment_text(const std::string& path, int rows = 4,
                                 const std::string& more = "") {
  return absl::StrFormat("{ files %s physical_rows: %d %s }", file_text(path), rows, more);
}

inline std::string field_text(const std::string& name, int id, bool nullable = true,
                              const std::string& type = "int64") {
  return absl::StrFormat(
      "schema { name: '%s' id: %d parent_id: -1 logical_type: '%s' nullable: %d }", name, id, type,
      nullable);
}

inline std::string bytes_text(const std::string& bytes) { return "'" + absl::CEscape(bytes) + "'"; }
inline std::string offsets_text(const Bitmap& offsets) { return bytes_text(offsets.serialize()); }
inline std::string row_ids_text(const std::vector<std::uint64_t>& ids) {
  return " inline_row_ids: " + bytes_text(serialize(RowIds::of(ids)));
}

/// Version 1 has stable row ids, the columns `id` (required) and `x`, and two fragments of four
/// rows in the files "f0" and "f1".
class Operations : public ::testing::Test {
 protected:
  static inline const std::string kSchema = field_text("id", 0, false) + field_text("x", 1);

  void SetUp() override {
    commit("overwrite {" + kSchema + "fragments" + fragment_text("f0") + "fragments" +
               fragment_text("f1") + "}",
           {.stable_row_ids = true});
  }

  absl::Status try_commit(const std::string& text, ApplyContext context = {}) {
    return try_commit(testing::from_text<pb::Transaction>(text), std::move(context));
  }

  /// Validates against `context.read_state`, or else the head, and applies to the head.
  absl::Status try_commit(pb::Transaction transaction, ApplyContext context = {}) {
    if (context.read_state == nullptr) context.read_state = head.get();
    transaction.set_read_version(context.read_state->header.version());
    modernize(transaction);
    RETURN_IF_ERROR(validate(transaction, *context.read_state));
    Draft draft(head, "seed");
    RETURN_IF_ERROR(apply(draft, transaction, context));
    ASSIGN_OR_RETURN(TableState next, finish(draft, {.transaction_file = "t.txn"}));
    head = std::make_shared<const TableState>(std::move(next));
    return absl::OkStatus();
  }

  void commit(const std::string& text, ApplyContext context = {}) {
    EXPECT_THAT(try_commit(text, std::move(context)), testing::IsOk()) << text;
  }

  struct Refusal {
    std::string transaction;
    const char* message;
    absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  };

  void expect_refusals(const std::vector<Refusal>& refusals) {
    for (const auto& [text, message, code] : refusals) {
      EXPECT_THAT(try_commit(text), testing::Fails(code, message)) << text;
    }
  }

  pb::DataFragment fragment(int id) const { return head->fragments.find(id).value(); }
  std::vector<std::uint32_t> fragment_ids() const { return head->fragments.ids().values(); }
  auto row_ids(int id) const { return row_ids_of(fragment(id)).value().values(); }
  auto created(int id) const { return created_at_of(fragment(id)).value().values(); }
  auto updated(int id) const { return last_updated_at_of(fragment(id)).value().values(); }

  /// As "f0[0,-2] g[1]", with a "+" ahead of each overlay.
  std::string files(int id) const {
    std::vector<std::string> texts;
    const auto add = [&texts](const char* mark, const pb::DataFile& file) {
      texts.push_back(mark + file.path() + '[' + absl::StrJoin(file.fields(), ",") + ']');
    };
    const pb::DataFragment held = fragment(id);
    for (const auto& file : held.files()) add("", file);
    for (const auto& overlay : held.overlays()) add("+", overlay.data_file());
    return absl::StrJoin(texts, " ");
  }

  StatePtr head = std::make_shared<const TableState>();
};

}  // namespace tiltyard::core
