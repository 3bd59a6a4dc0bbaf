// Steps that concern the table as a whole.
#include <algorithm>
#include <utility>

#include "simulations/workload/stager.h"

namespace tiltyard::sim {

void Stager::overwrite() {
  Columns columns = new_columns();
  std::vector<Cells> inserted;
  std::vector<Fragment> fragments(random().below(4));
  for (Fragment& fragment : fragments) {
    std::vector<Cells> rows(random().between(1, 6));
    std::ranges::generate(rows, [&] { return new_row(columns); });
    fragment = write_fragment(columns, rows);
    inserted.insert(inserted.end(), rows.begin(), rows.end());
  }
  Step& step = add_step(Kind::kOverwrite,
                        Transaction::overwrite(read_version(), schema_of(columns), fragments));
  step.transaction.intent().stable_row_ids = read().number() == 0 && workshop_.stable_row_ids;
  step.columns = std::move(columns);
  step.inserted = std::move(inserted);
}

void Stager::restore() {
  // Cleanup may take any other version's files in the midst of restoring it, as it may in Lance.
  // Upkeep must not.
  const History& history = workshop_.history;
  const bool takes_any = workshop_.restores_any_version && random().chance(0.7);
  if (!takes_any && history.tagged.empty()) return;
  const std::uint64_t target =
      takes_any ? read().number() - random().below(std::min<std::uint64_t>(read().number(), 20))
                : random().pick(history.tagged);
  if (target > read().number() ||
      (history.lost.contains(target) && !history.expired.contains(target)))
    return;
  Step& step = add_step(Kind::kRestore, Transaction::restore(read_version(), target));
  step.restored = history.versions[target];
  step.keeps_upkeep_settings = !stock_;
}

void Stager::set_config(const std::map<std::string, std::string>& entries) {
  ConfigEdits edits;
  edits.config.entries.insert(entries.begin(), entries.end());
  add_step(Kind::kConfig, Transaction::update_config(read_version(), edits)).properties = entries;
}

void Stager::configure() {
  const std::string key = absl::StrFormat("setting%d", random().below(3));
  set_config({{key, std::to_string(fresh())}});
}

void Stager::clear_metadata() {
  add_step(Kind::kConfig,
           Transaction::update_config(read_version(), {.table_metadata = {.replace = true}}));
}

void Stager::add_base() {
  const std::string name = absl::StrFormat("base%d", fresh());
  const Base base{.path = "/" + name, .name = name};
  add_step(Kind::kBases, Transaction::update_bases(read_version(), {base})).properties = {
      {name, base.path}};
}

void Stager::take_over() {
  add_step(Kind::kConfig, Transaction::update_config(read_version(), {}));
  job_.take_over = true;
}

}  // namespace tiltyard::sim
