#include "io/table/footer.h"

#include "core/base/status.h"

namespace tiltyard::io {

Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path) {
  constexpr int kMostTailReads = 3;
  Contents tail;
  std::uint64_t wanted = core::kDataFileTailGuess;
  for (int reads = 0; reads < kMostTailReads && wanted > tail.bytes.size(); ++reads) {
    const auto range = Range::last(wanted);
    CO_ASSIGN_OR_RETURN(tail, co_await files.read(path, range));
    wanted = core::data_file_tail_needed(tail.bytes, tail.file_size).value_or(0);
  }
  auto footer = core::parse_data_file_footer(tail.bytes, tail.file_size);
  CO_RETURN_IF_ERROR(core::about(path, footer.status()));
  co_return footer;
}

}  // namespace tiltyard::io
