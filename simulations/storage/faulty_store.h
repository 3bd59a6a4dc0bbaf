// The store through which one process reaches the disk. It delays, reorders and fails calls.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/store/store.h"
#include "simulations/kernel/loop.h"
#include "simulations/storage/disk.h"

namespace tiltyard::sim {

enum class Fault : std::uint8_t {
  kNone,
  /// The call takes up to `Faults::stall` longer.
  kStall,
  /// The call fails, with a code which says that nothing happened.
  kRefusal,
  /// The call fails without effect, but its code does not say so. A sync may instead drop the pages
  /// of its files, as Linux does. Whoever wrote them then writes them again, some time later.
  kError,
  /// The call takes effect, but reports an error. A file that it creates is not durable.
  kLostReply,
  /// The call reports an error, and then takes effect up to `Faults::stall` later.
  kLate,
  /// A read comes back cut short or, from the checksummed log, with a bit flipped.
  kCorruption,
};

struct Call {
  std::string_view process;
  /// The name of the `io::Store` method. `read_each` counts as `read`.
  std::string_view method;
  /// The call's path, or the first if it has several.
  std::string_view path;
};

struct Faults {
  /// The longest that a call takes to reach the disk, and again to return.
  Duration latency = std::chrono::milliseconds(1);
  Duration stall = std::chrono::milliseconds(100);
  /// No call that is made before this time reaches the disk before it.
  Duration frozen_until{0};
  /// Decides what goes wrong with each call. Empty lets all succeed.
  std::function<Fault(const Call&, Random&)> choose;
};

class FaultyStore final : public io::Store, public std::enable_shared_from_this<FaultyStore> {
 public:
  /// `faults` is consulted at each call, so it may be changed meanwhile.
  FaultyStore(Loop& loop, Disk& disk, const Faults& faults, std::string process);

  /// Call this when the process dies. No call is answered any more, but those already sent may
  /// still take effect.
  void disconnect() { disconnected_ = true; }
  /// When the store last gave its process an error or wrong bytes.
  std::optional<Duration> last_fault() const { return last_fault_; }

  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) override;
  void read_each(std::vector<std::string> paths, io::Range range,
                 Done<std::vector<absl::StatusOr<io::Contents>>> done) override;
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override;
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) override;
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override;
  void write(std::vector<io::File> files, Done<absl::Status> done) override;
  void create(io::File file, Done<absl::Status> done) override;
  void hint(io::File file, Done<absl::Status> done) override;
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override;
  void remove_folder(std::string folder, Done<absl::Status> done) override;

 private:
  /// One call: what it does when it reaches the disk, and how it is answered.
  struct Request {
    std::string_view method;
    std::string path;
    bool needs_space = false;
    /// Whether `act` plays `Fault::kError` itself.
    bool acts_on_error = false;
    std::function<absl::Status(Fault)> act;
    /// Gets what `act` returned, or else the injected error.
    std::function<void(const absl::Status&)> answer;
  };

  void send(Request request);
  absl::Status arrive(const Request& request, Fault fault);
  absl::Status sync_one(const std::string& path, Fault fault);
  void corrupt(const std::string& path, std::string& bytes);
  void put(const io::File& file);
  void remove_one(const std::string& path);

  Loop& loop_;
  Disk& disk_;
  const Faults& faults_;
  Lane lane_;
  bool disconnected_ = false;
  /// How often reads of each path have been chosen for corruption. This is limited, because a file
  /// that is corrupt at every read is damaged, and tiltyard would be right to refuse it.
  std::map<std::string, int> corruptions_;
  std::optional<Duration> last_fault_;
};

}  // namespace tiltyard::sim
