#include "actors/shell.h"

#include <exception>
#include <optional>
#include <utility>
#include <variant>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>
#include <caf/stateful_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/archiver/archiver.h"
#include "actors/conflict_resolver/conflict_resolver.h"
#include "actors/log_writer/log_writer.h"
#include "actors/manifest_builder/manifest_builder.h"
#include "actors/upkeep/upkeep.h"
#include "actors/writer/writer.h"

namespace tiltyard::actors {

/// Each actor's first message.
struct Start {
  Environment environment;
  Peers peers;
};

/// A step of one of the actor's own coroutines, or a timer.
struct Resume {
  std::function<void()> step;
};

}  // namespace tiltyard::actors

// Messages never leave the process, so they need no serialization.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Start)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Resume)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Submit)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Prepared)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Finished)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Resolved)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Built)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Rejected)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Published)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Rewind)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Refresh)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Draining)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Close)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Archive)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::FlushArchive)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Archived)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::UpkeepRequest)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::Pause)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(tiltyard::actors::UpkeepStopped)

namespace tiltyard::actors {
namespace {

/// What an actor's class is made from. It lives as long as the actor.
struct Host {
  ActorServices services;
  Environment environment;
  std::shared_ptr<SharedState> shared;
};

void construct(std::optional<Writer>& actor, const Host& host) {
  actor.emplace(host.services, host.environment, host.shared->admission, host.shared->metrics);
}

void construct(std::optional<ConflictResolver>& actor, const Host& host) {
  actor.emplace(host.services, host.environment, host.shared->metrics);
}

void construct(std::optional<ManifestBuilder>& actor, const Host& host) {
  actor.emplace(host.services, host.environment, host.shared->metrics);
}

void construct(std::optional<LogWriter>& actor, const Host& host) {
  actor.emplace(host.services, host.environment, *host.shared);
}

void construct(std::optional<Archiver>& actor, const Host& host) {
  actor.emplace(host.services, host.environment.tuning, host.shared->metrics, host.environment.log);
}

void construct(std::optional<Upkeep>& actor, const Host& host) {
  actor.emplace(host.services, host.environment, host.shared->head, host.shared->metrics);
}

caf::error report_death(const Host& host, const char* name, const std::exception_ptr& thrown) {
  std::string message = absl::StrFormat("the %s has stopped", name);
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    message += std::string(": ") + error.what();
  } catch (...) {
    message += " on an unknown exception";
  }
  host.shared->admission.fail(absl::InternalError(message));
  host.environment.log(Severity::kError, message);
  return caf::exit_reason::unhandled_exception;
}

template <class Actor, class Inbox = typename Actor::Inbox>
struct Shell;

/// The CAF actor that accepts exactly the messages of `Actor::Inbox`.
template <class Actor, class... Messages>
struct Shell<Actor, std::variant<Messages...>> {
  using Handle =
      caf::typed_actor<caf::reacts_to<Start>, caf::reacts_to<Resume>, caf::reacts_to<Messages>...>;

  struct State {
    const char* name = Actor::kName;
    std::optional<Host> host;
    std::optional<Actor> actor;
  };

  using Self = typename Handle::template stateful_pointer<State>;

  /// It must take some argument: spawning with none makes CAF dereference a null pointer.
  static typename Handle::behavior_type behave(Self self,
                                               const std::shared_ptr<SharedState>& shared) {
    return {[self, shared](Start& message) { start(self, shared, std::move(message)); },
            [self](Resume& message) {
              message.step();
              self->state.actor->advance();
            },
            [self](Messages& message) {
              self->state.actor->receive(std::move(message));
              self->state.actor->advance();
            }...};
  }

  static void start(Self self, const std::shared_ptr<SharedState>& shared, Start message) {
    const io::Post post = [handle = caf::actor_cast<Handle>(self)](std::function<void()> step) {
      caf::anon_send(handle, Resume{std::move(step)});
    };
    const auto now = [clock = message.environment.clock] { return clock->steady(); };
    const auto at = [self, now](Instant time, std::function<void()> step) {
      self->delayed_anon_send(caf::actor_cast<Handle>(self), time - now(), Resume{std::move(step)});
    };
    ActorServices services{std::move(message.peers), Timers{now, at},
                           io::Files(message.environment.store, post),
                           Offloader(message.environment, post, shared->metrics), post};
    const Host& host =
        self->state.host.emplace(Host{std::move(services), std::move(message.environment), shared});
    construct(self->state.actor, host);
    self->set_exception_handler(
        [&host](std::exception_ptr& thrown) { return report_death(host, Actor::kName, thrown); });
  }

  static std::function<void(std::variant<Messages...>)> sender(const Handle& handle) {
    return [handle](std::variant<Messages...> any) {
      std::visit([&handle](auto& message) { caf::anon_send(handle, std::move(message)); }, any);
    };
  }
};

struct OwnedSystem {
  explicit OwnedSystem(std::size_t threads) {
    // The default scheduler polls, which costs a third of a core and gains nothing here.
    config.set("scheduler.policy", caf::atom("sharing"));
    config.set("scheduler.max-threads", threads);
    config.set("scheduler.max-throughput", 64);
    system.emplace(config);
    caf::logger::set_current_actor_system(nullptr);  // As after spawning.
  }

  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

}  // namespace

std::shared_ptr<caf::actor_system> start_actor_system(std::size_t threads) {
  const auto owned = std::make_shared<OwnedSystem>(threads);
  return {owned, &*owned->system};
}

Actors spawn_actors(caf::actor_system& system, const Environment& environment,
                    const std::shared_ptr<SharedState>& shared) {
  const auto writer = system.spawn(Shell<Writer>::behave, shared);
  const auto resolver = system.spawn(Shell<ConflictResolver>::behave, shared);
  const auto builder = system.spawn(Shell<ManifestBuilder>::behave, shared);
  const auto log_writer = system.spawn(Shell<LogWriter>::behave, shared);
  const auto archiver = system.spawn(Shell<Archiver>::behave, shared);
  const auto upkeep = system.spawn(Shell<Upkeep>::behave, shared);
  // Spawning gives this thread a hold on CAF's logger, and the system's end waits for every hold.
  caf::logger::set_current_actor_system(nullptr);
  const Peers peers{
      Shell<Writer>::sender(writer),           Shell<ConflictResolver>::sender(resolver),
      Shell<ManifestBuilder>::sender(builder), Shell<LogWriter>::sender(log_writer),
      Shell<Archiver>::sender(archiver),       Shell<Upkeep>::sender(upkeep)};

  const std::array all = {
      caf::actor_cast<caf::actor>(writer),   caf::actor_cast<caf::actor>(resolver),
      caf::actor_cast<caf::actor>(builder),  caf::actor_cast<caf::actor>(log_writer),
      caf::actor_cast<caf::actor>(archiver), caf::actor_cast<caf::actor>(upkeep)};
  const auto stop = [all] {
    for (const caf::actor& actor : all) caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
  };
  for (const caf::actor& actor : all) {
    actor->attach_functor([stop] { stop(); });
    caf::anon_send(actor, Start{environment, peers});
  }
  return {peers, stop};
}

}  // namespace tiltyard::actors
