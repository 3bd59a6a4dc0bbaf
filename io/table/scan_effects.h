// Carries out those of the publisher's effects that find the head of the table, or sync it.
#pragma once

#include <string>

#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "io/table/head_scan.h"

namespace tiltyard::io {

// core/publish/effects.h says what each effect means. Calls that share an archive must not overlap.

/// `fresh_uuid` is used only if the effect creates the table's identity.
Task<core::event::HeadScanned> perform(ScanTools tools, core::effect::ScanHead effect,
                                       std::string fresh_uuid);
Task<core::event::ChainRead> perform(ScanTools tools, core::effect::ReadChain effect);
Task<core::event::VersionsListed> perform(const Files& files, core::effect::ListVersions effect);
Task<core::event::HeadSynced> perform(const Files& files, core::effect::SyncHead effect);

}  // namespace tiltyard::io
