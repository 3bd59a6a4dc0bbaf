#include "simulations/storage/faulty_store.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/bytes.h"
#include "io/async/files.h"

namespace tiltyard::sim {
namespace {

constexpr std::array<std::string_view, 7> kFaultNames = {
    "", "stall", "refusal", "error", "lost_reply", "late", "corruption"};

absl::Status no_such_file(const std::string& path) {
  return absl::NotFoundError(path + ": no such file");
}

absl::Status io_error(const std::string& path) {
  return absl::UnavailableError(path + ": an I/O error");
}

absl::StatusOr<io::Contents> read_range(const std::string& path, const std::string* bytes,
                                        io::Range range) {
  if (bytes == nullptr) return no_such_file(path);
  const std::uint64_t size = bytes->size();
  if (range.kind == io::Range::Kind::kWhole && size > range.length) {
    return absl::OutOfRangeError(path + ": too long");
  }
  if (range.kind == io::Range::Kind::kLast) range.offset = size - std::min(size, range.length);
  return io::Contents{bytes->substr(std::min(range.offset, size), range.length), size};
}

/// Holds a call's result from when the call reaches the disk until it is answered.
template <class Result>
class Reply {
 public:
  Result& operator*() const { return *result_; }

 private:
  std::shared_ptr<Result> result_ = std::make_shared<Result>();
};

}  // namespace

FaultyStore::FaultyStore(Loop& loop, Disk& disk, const Faults& faults, std::string process)
    : loop_(loop), disk_(disk), faults_(faults), lane_{std::move(process), "store"} {
  for (const std::string_view fault : kFaultNames) {
    if (!fault.empty()) loop_.trace().declare_probe("fault." + std::string(fault));
  }
}

void FaultyStore::send(Request request) {
  if (disconnected_) return;
  Random& random = loop_.random();
  const Call call{lane_.process, request.method, request.path};
  const Fault fault = faults_.choose ? faults_.choose(call, random) : Fault::kNone;
  const std::string_view fault_name = kFaultNames.at(static_cast<std::size_t>(fault));
  if (fault != Fault::kNone) loop_.trace().probe("fault." + std::string(fault_name));

  Duration outbound = random.up_to(faults_.latency);
  outbound += std::max(faults_.frozen_until - loop_.now(), Duration::zero());
  Duration inbound = random.up_to(faults_.latency);
  if (fault == Fault::kStall)
    (random.chance(0.5) ? outbound : inbound) += random.up_to(faults_.stall);
  const Duration answered = outbound + inbound + Duration(1);
  if (fault == Fault::kLate) outbound = answered + random.up_to(faults_.stall);

  const auto sent = std::make_shared<const Request>(std::move(request));
  const Reply<absl::Status> status;
  loop_.after(outbound, [=, this, self = shared_from_this(), power_cuts = disk_.power_cuts()] {
    if (disk_.power_cuts() == power_cuts) *status = arrive(*sent, fault);
  });
  loop_.after(answered, [=, this, self = shared_from_this(), start = loop_.now()] {
    if (disconnected_) return;
    if (fault == Fault::kLostReply || fault == Fault::kLate) {
      *status = absl::UnavailableError(sent->path + ": the reply was lost");
    }
    if (fault > Fault::kStall || absl::IsResourceExhausted(*status)) last_fault_ = loop_.now();
    loop_.trace().span(lane_, start, "%s %s: %s %s", sent->method, sent->path,
                       absl::StatusCodeToString((*status).code()), fault_name);
    sent->answer(*status);
  });
}

absl::Status FaultyStore::arrive(const Request& request, Fault fault) {
  if (fault == Fault::kRefusal) return absl::PermissionDeniedError(request.path + ": refused");
  if (fault == Fault::kError && !request.acts_on_error) return io_error(request.path);
  if (loop_.trace().probe("fault.full_disk", request.needs_space && disk_.full)) {
    return absl::ResourceExhaustedError(request.path + ": the disk is full");
  }
  return request.act(fault);
}

void FaultyStore::corrupt(const std::string& path, std::string& bytes) {
  if (bytes.empty() || ++corruptions_[path] >= io::kReadsBeforeDamage) return;
  Random& random = loop_.random();
  const std::size_t at = random.below(bytes.size());
  // Lance's own files have no checksum, so nobody could tell that a bit of one had flipped.
  const bool checksummed = path.starts_with("_tiltyard/log/") || path.ends_with(".change");
  const bool flip = checksummed && random.chance(0.5);
  if (loop_.trace().probe("fault.flipped_bit", flip)) {
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
  } else {
    bytes.resize(at);
  }
}

void FaultyStore::put(const io::File& file) {
  std::string bytes = core::join(file.contents);
  loop_.trace().mix(bytes);
  disk_.put(file.path, std::move(bytes));
  disk_.sync_contents(file.path);
}

void FaultyStore::read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) {
  const Reply<absl::StatusOr<io::Contents>> contents;
  const auto act = [=, this](Fault fault) {
    *contents = read_range(path, disk_.find(path), range);
    if (fault == Fault::kCorruption && (*contents).ok()) corrupt(path, (*contents)->bytes);
    return (*contents).status();
  };
  send({.method = "read",
        .path = std::move(path),
        .act = act,
        .answer = [contents, done = std::move(done)](const absl::Status& status) {
          done(status.ok() ? std::move(*contents) : status);
        }});
}

void FaultyStore::read_each(std::vector<std::string> paths, io::Range range,
                            Done<std::vector<absl::StatusOr<io::Contents>>> done) {
  const Reply<std::vector<absl::StatusOr<io::Contents>>> contents;
  const auto act = [=, this](Fault fault) {
    for (const std::string& path : paths) {
      auto& one = (*contents).emplace_back(read_range(path, disk_.find(path), range));
      if (fault == Fault::kCorruption && one.ok()) corrupt(path, one->bytes);
    }
    return absl::OkStatus();
  };
  send({.method = "read",
        .path = paths.empty() ? "" : paths.front(),
        .act = act,
        .answer = [contents, count = paths.size(),
                   done = std::move(done)](const absl::Status& status) {
          if (!status.ok()) (*contents).assign(count, status);
          done(std::move(*contents));
        }});
}

void FaultyStore::measure(std::vector<std::string> paths,
                          Done<std::vector<absl::StatusOr<std::uint64_t>>> done) {
  const Reply<std::vector<absl::StatusOr<std::uint64_t>>> sizes;
  const auto act = [=, this](Fault) {
    for (const std::string& path : paths) {
      const std::string* bytes = disk_.find(path);
      (*sizes).emplace_back(no_such_file(path));
      if (bytes != nullptr) (*sizes).back() = bytes->size();
    }
    return absl::OkStatus();
  };
  send(
      {.method = "measure",
       .path = paths.empty() ? "" : paths.front(),
       .act = act,
       .answer = [sizes, count = paths.size(), done = std::move(done)](const absl::Status& status) {
         if (!status.ok()) (*sizes).assign(count, status);
         done(*sizes);
       }});
}

void FaultyStore::list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) {
  const Reply<absl::StatusOr<std::vector<io::Entry>>> entries;
  const auto act = [=, this](Fault) {
    *entries = disk_.list(listing);
    return absl::OkStatus();
  };
  send({.method = "list",
        .path = std::move(listing.folder),
        .act = act,
        .answer = [entries, done = std::move(done)](const absl::Status& status) {
          done(status.ok() ? std::move(*entries) : status);
        }});
}

absl::Status FaultyStore::sync_one(const std::string& path, Fault fault) {
  // The local store holds a failed sync only against the files that others stage.
  const bool may_drop =
      fault == Fault::kError && !path.starts_with("_versions/") && !path.starts_with("_tiltyard/");
  bool is_lost = false;
  for (const std::string& file : disk_.files_at(path)) {
    const bool was_lost = disk_.has_dropped_pages(file);
    loop_.trace().probe("fault.synced_after_pages_dropped", was_lost);
    if (!was_lost &&
        loop_.trace().probe("fault.pages_dropped", may_drop && disk_.drop_pages(file))) {
      loop_.within(faults_.stall, [&disk = disk_, file] { disk.write_again(file); });
    }
    is_lost = is_lost || disk_.has_dropped_pages(file);
  }
  if (is_lost) return absl::DataLossError(path + ": write it again");
  if (fault == Fault::kError) return io_error(path);
  return disk_.sync(path) ? absl::OkStatus() : no_such_file(path);
}

void FaultyStore::sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) {
  const Reply<std::vector<absl::Status>> statuses;
  const auto act = [=, this](Fault fault) {
    for (const std::string& path : paths) (*statuses).push_back(sync_one(path, fault));
    return absl::OkStatus();
  };
  send({.method = "sync",
        .path = paths.empty() ? "" : paths.front(),
        .acts_on_error = true,
        .act = act,
        .answer = [this, statuses, count = paths.size(),
                   done = std::move(done)](const absl::Status& status) {
          if (!status.ok()) (*statuses).assign(count, status);
          if (std::ranges::any_of(*statuses, absl::IsDataLoss)) last_fault_ = loop_.now();
          done(*statuses);
        }});
}

void FaultyStore::write(std::vector<io::File> files, Done<absl::Status> done) {
  std::string first = files.empty() ? "" : files.front().path;
  auto act = [this, files = std::move(files)](Fault) {
    for (const io::File& file : files) {
      put(file);
      disk_.sync(file.path);
    }
    return absl::OkStatus();
  };
  send({.method = "write",
        .path = std::move(first),
        .needs_space = true,
        .act = std::move(act),
        .answer = std::move(done)});
}

void FaultyStore::create(io::File file, Done<absl::Status> done) {
  const auto act = [=, this](Fault) {
    if (disk_.find(file.path) != nullptr) return absl::AlreadyExistsError(file.path + ": exists");
    put(file);
    disk_.on_create(file.path, lane_.process);
    return absl::OkStatus();
  };
  // Others can see the file before its name is durable.
  auto answer = [this, path = file.path, done = std::move(done)](const absl::Status& status) {
    if (status.ok()) disk_.sync(path);
    done(status);
  };
  send({.method = "create",
        .path = std::move(file.path),
        .needs_space = true,
        .act = act,
        .answer = std::move(answer)});
}

void FaultyStore::hint(io::File file, Done<absl::Status> done) {
  const auto act = [=, this](Fault) {
    if (!disk_.object_store()) disk_.put(file.path, core::join(file.contents));
    return absl::OkStatus();
  };
  send({.method = "hint",
        .path = std::move(file.path),
        .needs_space = true,
        .act = act,
        .answer = std::move(done)});
}

void FaultyStore::remove_one(const std::string& path) {
  if (disk_.find(path) != nullptr) disk_.on_remove(path, lane_.process);
  disk_.remove(path);
}

void FaultyStore::remove(std::vector<std::string> paths, Done<absl::Status> done) {
  const auto act = [=, this](Fault) {
    for (const std::string& path : paths) remove_one(path);
    return absl::OkStatus();
  };
  send({.method = "remove",
        .path = paths.empty() ? "" : paths.front(),
        .act = act,
        .answer = std::move(done)});
}

void FaultyStore::remove_folder(std::string folder, Done<absl::Status> done) {
  const auto act = [=, this](Fault) {
    for (const std::string& path : disk_.paths_under(folder + '/')) remove_one(path);
    return absl::OkStatus();
  };
  send({.method = "remove_folder",
        .path = std::move(folder),
        .act = act,
        .answer = std::move(done)});
}

}  // namespace tiltyard::sim
