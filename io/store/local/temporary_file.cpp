#include "io/store/local/temporary_file.h"

#include <cerrno>
#include <utility>

#include <unistd.h>

#include "core/base/status.h"
#include "io/clock.h"

namespace tiltyard::io::local {

absl::StatusOr<Place> TemporaryFile::write() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(written_, true)) place_ = write_once();
  return place_;
}

void TemporaryFile::remove() {
  const std::scoped_lock lock(mutex_);
  written_ = true;
  if (place_.ok()) unlinkat(place_->base, place_->path.c_str(), 0);
  place_ = absl::CancelledError("the temporary file was removed");
}

absl::StatusOr<Place> TemporaryFile::write_once() const {
  ASSIGN_OR_RETURN(const Place target, root_->resolve_inside(file_.path));
  Place place = target.parent().child(
      absl::StrFormat("%s-tiltyard-%016x", kTemporaryPrefix, system_entropy().next()));
  ASSIGN_OR_RETURN(Descriptor file, make_file(place, O_EXCL));
  absl::Status status = write_pieces(file, file_.contents, target);
  const auto read = [this](const std::string& path, Range range) -> absl::StatusOr<Contents> {
    ASSIGN_OR_RETURN(const Place source, root_->resolve_inside(path));
    return read_file(source, range);
  };
  const auto append = [&](auto piece) { return write_pieces(file, {std::move(piece)}, target); };
  if (status.ok()) status = copy_excerpts(file_.excerpts, read, append);
  if (status.ok() && durable_ && TEMP_FAILURE_RETRY(fsync(file.get())) != 0)
    status = last_error("sync", target);
  status.Update(close_written(std::move(file), target));
  if (status.ok()) return place;
  unlinkat(place.base, place.path.c_str(), 0);
  return status;
}

}  // namespace tiltyard::io::local
