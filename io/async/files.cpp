#include "io/async/files.h"

#include "core/base/invariant.h"
#include "core/base/table_replaced.h"

namespace tiltyard::io {
namespace {

void name_replaced_table(absl::Status& status) {
  if (absl::IsFailedPrecondition(status)) status = core::table_replaced(status.message());
}

template <class Value>
void name_replaced_table(absl::StatusOr<Value>& result) {
  if (absl::IsFailedPrecondition(result.status()))
    result = core::table_replaced(result.status().message());
}

template <class Result>
void name_replaced_table(std::vector<Result>& results) {
  for (Result& result : results) name_replaced_table(result);
}

}  // namespace

template <class Result, class Method, class... Args>
Pending<Result> Files::call(Method method, Args... args) const {
  Pending<Result> pending;
  std::invoke(method, *store_, std::move(args)...,
              [done = pending.completion(post_)](Result result) {
                name_replaced_table(result);
                done(std::move(result));
              });
  return pending;
}

Pending<absl::StatusOr<Contents>> Files::read(std::string path, Range range) const {
  return call<absl::StatusOr<Contents>>(&Store::read, std::move(path), range);
}

Pending<std::vector<absl::StatusOr<Contents>>> Files::read_each(std::vector<std::string> paths,
                                                                Range range) const {
  return call<std::vector<absl::StatusOr<Contents>>>(&Store::read_each, std::move(paths), range);
}

Pending<std::vector<absl::StatusOr<std::uint64_t>>> Files::measure(
    std::vector<std::string> paths) const {
  return call<std::vector<absl::StatusOr<std::uint64_t>>>(&Store::measure, std::move(paths));
}

Pending<absl::StatusOr<std::vector<Entry>>> Files::list(Listing listing) const {
  return call<absl::StatusOr<std::vector<Entry>>>(&Store::list, std::move(listing));
}

Pending<std::vector<absl::Status>> Files::sync(std::vector<std::string> paths) const {
  return call<std::vector<absl::Status>>(&Store::sync, std::move(paths));
}

Pending<absl::Status> Files::write(std::vector<File> files) const {
  return call<absl::Status>(&Store::write, std::move(files));
}

Pending<absl::Status> Files::create(File file) const {
  // Any other store would create the file without them.
  INVARIANT(file.excerpts.empty() || copies_excerpts());
  return call<absl::Status>(&Store::create, std::move(file));
}

Pending<absl::Status> Files::hint(File file) const {
  return call<absl::Status>(&Store::hint, std::move(file));
}

Pending<absl::Status> Files::remove(std::vector<std::string> paths) const {
  return call<absl::Status>(&Store::remove, std::move(paths));
}

Pending<absl::Status> Files::remove_folder(std::string folder) const {
  return call<absl::Status>(&Store::remove_folder, std::move(folder));
}

}  // namespace tiltyard::io
