#include "simulations/workload/mix.h"

#include <utility>
#include <vector>

namespace tiltyard::sim {
namespace {

constexpr std::size_t kManyRows = 30;
constexpr std::size_t kManyFragments = 8;

using Verb = void (*)(Stager&);

std::vector<RowKey> a_few_rows(Stager& stager) {
  return stager.pick_rows(stager.random().one_of({1, 1, 2, 4}));
}

void stage_append(Stager& stager) { stager.append(stager.random().between(1, 4)); }
void stage_delete(Stager& stager) { stager.remove(a_few_rows(stager)); }
void stage_update(Stager& stager) { stager.update(a_few_rows(stager)); }
void stage_upsert(Stager& stager) {
  stager.upsert(static_cast<Value>(stager.random().between(1, 6)));
}
void stage_compaction(Stager& stager) { stager.compact(Stager::Order::kKept); }

std::vector<Workload> a_few_steps(Random& random) {
  std::vector<Workload> steps(random.between(2, 4));
  for (Workload& step : steps)
    step = random.one_of<Verb>({stage_append, stage_delete, stage_update});
  return steps;
}

void stage_batch(Stager& stager) {
  for (const Workload& step : a_few_steps(stager.random())) step(stager);
}

void insert_rows(Stager& stager) { stager.insert_rows(stager.random().between(1, 4)); }
void upsert_rows(Stager& stager) { stager.upsert_rows(); }
void delete_keys(Stager& stager) { stager.delete_keys(); }

/// A staged delete may come before the row writes, and staged fragments only after them.
void write_rows_atomically(Stager& stager) {
  Random& random = stager.random();
  if (random.chance(0.3)) stage_delete(stager);
  for (auto steps = random.between(1, 3); steps > 0; --steps)
    random.one_of<Verb>({insert_rows, upsert_rows, delete_keys})(stager);
  if (random.chance(0.3)) stage_append(stager);
}

/// Picks verbs by their weights.
class Lottery {
 public:
  explicit Lottery(Random& random) : random_(&random) {}

  void always(std::size_t weight, Verb verb) { verbs_.insert(verbs_.end(), weight, verb); }
  void sometimes(std::size_t weight, Verb verb) {
    always(weight * random_->one_of({0, 0, 1, 1, 4}), verb);
  }

  void operator()(Stager& stager) const {
    const TableVersion& read = stager.read();
    if (read.contents.rows.size() > kManyRows && random_->chance(0.3)) {
      stager.remove(stager.pick_rows(kManyRows / 3));
    } else if (read.layout.size() > kManyFragments && random_->chance(0.2)) {
      stage_compaction(stager);
    } else {
      random_->pick(verbs_)(stager);
    }
  }

 private:
  Random* random_;
  std::vector<Verb> verbs_;
};

}  // namespace

Mix draw_mix(Random& random, Features features, double chance_of_restores) {
  Lottery stock(random);
  stock.always(8, stage_append);
  stock.always(8, stage_delete);
  stock.always(8, stage_update);
  Lottery clients = stock;
  stock.sometimes(3, stage_compaction);
  stock.always(features.primary_key ? 16 : 1, stage_upsert);
  stock.sometimes(1, [](Stager& s) { s.clear_metadata(); });

  clients.sometimes(8, stage_append);
  clients.sometimes(3, stage_batch);
  clients.sometimes(2, [](Stager& s) { s.chain(a_few_steps(s.random())); });
  clients.sometimes(4, stage_compaction);
  clients.sometimes(2, [](Stager& s) { s.compact(Stager::Order::kShuffled); });
  clients.sometimes(2, [](Stager& s) { s.reserve_fragments(); });
  clients.sometimes(3, stage_upsert);
  clients.sometimes(2, [](Stager& s) { s.update_in_place(a_few_rows(s)); });
  clients.sometimes(2, [](Stager& s) { s.replace_data(a_few_rows(s)); });
  clients.sometimes(2, [](Stager& s) { s.overlay(a_few_rows(s)); });
  clients.sometimes(3, [](Stager& s) { s.index(); });
  clients.sometimes(2, [](Stager& s) { s.random().chance(0.6) ? s.merge() : s.drop_column(); });
  clients.sometimes(
      2, [](Stager& s) { s.random().chance(0.5) ? s.append_one_column() : s.drop_column(); });
  clients.sometimes(1, [](Stager& s) { s.random().chance(0.7) ? s.configure() : s.add_base(); });
  clients.sometimes(1, [](Stager& s) { s.flawed_append(); });
  clients.sometimes(1, [](Stager& s) {
    stage_append(s);
    s.job().options.expect_version = s.read().number();
  });
  if (random.chance(0.5)) {
    clients.always(random.one_of<std::size_t>({4, 16, 48}), upsert_rows);
    clients.sometimes(4, insert_rows);
    clients.sometimes(4, delete_keys);
    clients.sometimes(3, write_rows_atomically);
  }
  // A compaction of fragments that two indices cover is rare unless both are frequent.
  if (random.chance(0.1) || features.tagged_history) {
    clients.always(16, [](Stager& s) { s.random().chance(0.7) ? s.index() : stage_compaction(s); });
  }
  if (features.tagged_history) {
    clients.always(4, [](Stager& s) { s.reserve_fragments(); });
    clients.always(4, [](Stager& s) { s.update_in_place(a_few_rows(s)); });
  }
  if (random.chance(0.2)) clients.always(1, [](Stager& s) { s.overwrite(); });
  // A table with a MemWAL cannot be restored.
  if (random.chance(0.1)) {
    clients.always(4, [](Stager& s) { s.advance_mem_wal(); });
  } else if (random.chance(chance_of_restores)) {
    clients.always(1, [](Stager& s) { s.restore(); });
    stock.sometimes(1, [](Stager& s) { s.restore(); });
  }
  return {std::move(clients), std::move(stock)};
}

}  // namespace tiltyard::sim
