#include "core/manifest/live_files.h"

#include "core/change/transaction_files.h"

namespace tiltyard::core {

LiveFiles::Key LiveFiles::key_of(const pb::DataFile& file) {
  const std::string hash = hash128(file.path());
  const std::uint64_t base = file.has_base_id() ? std::uint64_t{file.base_id()} + 1 : 0;
  return {load<std::uint64_t>(hash, 0), load<std::uint64_t>(hash, 8) + base};
}

void LiveFiles::follow(const FragmentList& fragments) {
  fragments.for_each_differing_from(followed_, [this](const pb::DataFragment& fragment) {
    for_each_data_file(fragment, [this](const pb::DataFile& file) { ++uses_[key_of(file)]; });
  });
  followed_.for_each_differing_from(fragments, [this](const pb::DataFragment& fragment) {
    for_each_data_file(fragment, [this](const pb::DataFile& file) {
      const auto use = uses_.find(key_of(file));
      INVARIANT(use != uses_.end());
      if (--use->second == 0) uses_.erase(use);
    });
  });
  followed_ = fragments;
}

}  // namespace tiltyard::core
