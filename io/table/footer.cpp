#include "io/table/footer.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::io {

Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path,
                                                       Contents tail) {
  // A footer that does not parse may need more bytes, twice at most, or may have been read wrongly.
  constexpr int kMostTailReads = kReadsBeforeDamage + 2;
  auto footer = core::parse_data_file_footer(tail.bytes, tail.file_size);
  for (int reads = 0; reads < kMostTailReads && absl::IsDataLoss(footer.status()); ++reads) {
    const std::uint64_t needed =
        core::data_file_tail_needed(tail.bytes, tail.file_size).value_or(0);
    const auto range = Range::last(std::max(needed, core::kDataFileTailGuess));
    CO_ASSIGN_OR_RETURN(tail, co_await files.read(path, range));
    footer = core::parse_data_file_footer(tail.bytes, tail.file_size);
  }
  CO_RETURN_IF_ERROR(core::about(path, footer.status()));
  co_return footer;
}

Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path) {
  return read_footer(files, std::move(path), Contents());
}

}  // namespace tiltyard::io
