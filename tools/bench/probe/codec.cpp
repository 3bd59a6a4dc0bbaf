// The probe of the data file codec.
#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>

#include <absl/functional/function_ref.h>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/columns/file_reader.h"
#include "core/columns/file_writer.h"
#include "tools/bench/probe/probes.h"
#include "tools/common/stored_file.h"

namespace tiltyard::tools {
namespace {

absl::StatusOr<double> median_ms(absl::FunctionRef<absl::Status()> work) {
  std::array<double, 7> times{};
  for (double& time : times) {
    const auto begun = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(work());
    time = 1000 * in_seconds(std::chrono::steady_clock::now() - begun);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

absl::StatusOr<Figures> probe_codec(const std::string& location) {
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const Table table, coordinator.open(location));
  const Snapshot head = table.snapshot();
  const auto fragment = head.fragment(0);
  if (!fragment || fragment->files_size() != 1) return core::invalid("it needs one data file");
  const pb::DataFile& file = fragment->files(0);
  core::Batch rows;
  ASSIGN_OR_RETURN(rows.type, core::row_type_of(head.header().fields()));

  const auto read = [&]() -> absl::Status {
    rows.values = {};
    ASSIGN_OR_RETURN(const auto bytes, read_stored_file(location + "/data/" + file.path(), {}));
    core::ByteBudget budget(core::kMaxPageBytes);
    ASSIGN_OR_RETURN(rows.values, core::decode_data_file(bytes, file, rows.type, budget));
    return absl::OkStatus();
  };
  const auto write = [&](core::Pages pages) {
    const core::EncodedFile encoded =
        core::encode_data_file(rows, core::version_of(file), "", pages);
    std::ofstream copy(location +
                       (pages == core::Pages::kPlain ? "/plain.lance" : "/compressed.lance"));
    copy << encoded.bytes;
    return copy.flush() ? absl::OkStatus() : absl::UnavailableError("cannot write the copy");
  };
  Figures figures;
  ASSIGN_OR_RETURN(figures["read_ms"], median_ms(read));
  ASSIGN_OR_RETURN(figures["plain_ms"], median_ms([&] { return write(core::Pages::kPlain); }));
  ASSIGN_OR_RETURN(figures["compressed_ms"],
                   median_ms([&] { return write(core::Pages::kCompressed); }));
  return figures;
}

}  // namespace tiltyard::tools
