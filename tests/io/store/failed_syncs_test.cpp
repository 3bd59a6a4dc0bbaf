#include "io/store/local/failed_syncs.h"

#include <array>

#include <unistd.h>

#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard::testing {
namespace {

using io::local::Descriptor;
using io::local::FailedSyncs;

/// Syncs `file` as if it had been last written at `second`.
absl::Status sync_as_of(FailedSyncs& failures, const Descriptor& file, int second,
                        const absl::Status& result = absl::OkStatus()) {
  struct stat info{};
  EXPECT_EQ(fstat(file.get(), &info), 0);
  info.st_mtim = {second, 0};
  return failures.guard(file, info, {.path = "/f"}, [&] { return result; });
}

/// A pipe can have no extended attribute.
Descriptor unmarkable_file() {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  close(ends[1]);
  return Descriptor(ends[0]);
}

auto must_be_rewritten() { return Fails(absl::StatusCode::kDataLoss, "write the file again"); }

TEST(FailedSyncs, AreSeenByOtherProcessesUntilTheFileIsWrittenAgain) {
  const TemporaryFolder folder;
  const Descriptor file = io::local::make_file({.path = folder.path() + "/f"}, 0).value();
  FailedSyncs ours(1);
  FailedSyncs theirs(1);
  EXPECT_THAT(sync_as_of(ours, file, 1), IsOk());
  EXPECT_THAT(sync_as_of(ours, file, 1, absl::UnavailableError("EIO")), must_be_rewritten());
  EXPECT_THAT(sync_as_of(ours, file, 1), must_be_rewritten());
  EXPECT_THAT(sync_as_of(theirs, file, 1), must_be_rewritten());
  EXPECT_THAT(sync_as_of(ours, file, 2), IsOk());
}

TEST(FailedSyncs, ThatDoNotFitInMemoryCountAgainstAllOlderFiles) {
  FailedSyncs failures(1);
  const std::array files = {unmarkable_file(), unmarkable_file(), unmarkable_file()};
  EXPECT_THAT(sync_as_of(failures, files[0], 5, absl::UnavailableError("EIO")),
              must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[0], 5), must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[2], 4), IsOk());

  EXPECT_THAT(sync_as_of(failures, files[1], 7, absl::UnavailableError("EIO")),
              must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[0], 5), must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[1], 7), must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[2], 4), must_be_rewritten());
  EXPECT_THAT(sync_as_of(failures, files[0], 6), IsOk());
}

}  // namespace
}  // namespace tiltyard::testing
