// A simulated disk as one process's store. Every call is answered before it returns.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "io/store/store.h"
#include "simulations/kernel/trace.h"
#include "simulations/storage/disk.h"

namespace tiltyard::sim {

/// `create` leaves the file's name to be synced, since others can see it before it is durable.
/// After a power cut the store does nothing more, so calls that were on their way are lost.
class DiskStore final : public io::Store {
 public:
  /// As `TableOptions::sync`.
  enum class Syncing : std::uint8_t { kOn, kOff };
  using PagesDropped = std::function<void(const std::string& path)>;

  DiskStore(Disk& disk, Trace& trace, std::string process, Syncing syncing = Syncing::kOn)
      : disk_(disk), trace_(trace), process_(std::move(process)), syncing_(syncing) {}

  /// Makes a file that `create` has added durable.
  void sync_name(const std::string& path);
  /// The next `sync` fails. As on Linux, that drops the pages of files that are not yet durable.
  void fail_next_sync(PagesDropped on_dropped) { on_dropped_ = std::move(on_dropped); }

  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) override;
  void read_each(std::vector<std::string> paths, io::Range range,
                 Done<std::vector<absl::StatusOr<io::Contents>>> done) override;
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override;
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) override;
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override;
  void write(std::vector<io::File> files, Done<absl::Status> done) override;
  void create(io::File file, Done<absl::Status> done) override;
  bool copies_excerpts() const override { return !disk_.object_store(); }
  void hint(io::File file, Done<absl::Status> done) override;
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override;
  void remove_folder(std::string folder, Done<absl::Status> done) override;

 private:
  absl::Status check_power() const;
  absl::Status check_can_write(const std::string& path);
  absl::StatusOr<io::Contents> read_one(const std::string& path, io::Range range) const;
  absl::Status sync_one(const std::string& path);
  void put(const io::File& file);

  Disk& disk_;
  Trace& trace_;
  std::string process_;
  Syncing syncing_;
  std::uint64_t power_cuts_ = disk_.power_cuts();
  PagesDropped on_dropped_;
};

}  // namespace tiltyard::sim
