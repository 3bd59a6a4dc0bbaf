// What an operator does to a table's folder, behind the backs of its coordinators.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "simulations/world/world.h"

namespace tiltyard::sim {

/// The contents of each file, by path.
using Backup = std::map<std::string, std::string>;

Backup back_up(const Disk& disk);
/// Makes the disk equal to the backup in an instant, except that the `spared` files stay.
void put_back(Disk& disk, const Backup& backup, const std::set<std::string>& spared);

/// Works as `rm -rf` does: it takes the folders in any order, and removes the files that each had
/// when it got there.
void remove_recursively(World& world, const std::function<void()>& done);

/// Runs tiltyard's own drop, over a store with the scenario's faults, until it succeeds.
void drop_properly(World& world);

}  // namespace tiltyard::sim
