// The store for a folder of this machine.
#pragma once

#include <memory>
#include <string>

#include "io/store/local/watcher.h"
#include "io/store/storage.h"
#include "io/store/store.h"
#include "io/store/thread_pool.h"

namespace tiltyard::io::local {

/// `root` is an absolute path. Each call is one job of `pool`.
std::shared_ptr<Store> open_store(std::string root, const StoreOptions& options,
                                  std::shared_ptr<ThreadPool> pool,
                                  std::shared_ptr<Watcher> watcher);

}  // namespace tiltyard::io::local
