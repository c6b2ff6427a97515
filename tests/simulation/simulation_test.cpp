// A seed fixes the requests and the sequence of faults. The engine's threads are real, so which step a fault
// meets can differ between runs of one seed: repeat a failing seed until it fails again.

#include <cstdlib>

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include "tests/simulation/audit.h"
#include "tests/simulation/faulty_clock.h"
#include "tests/support/temporary_folder.h"

namespace respool::simulation {
namespace {

using testing::HasSubstr;

constexpr std::size_t kRequests = 30;
constexpr std::size_t kMostAtOnce = 6;

void play(World& world, Clients& clients, Dice& dice) {
  for (std::size_t request = 0; request < kRequests; ++request) {
    clients.send_any();
    for (std::size_t left = dice.below(12); left > 0 || world.unanswered() > kMostAtOnce; left -= left > 0)
      world.serve();
    if (dice.chance(10)) world.jump_clock();
    if (dice.chance(3)) world.crash();
  }
  world.stop_faults();
  world.settle();
  for (int round = 0; clients.repeat_runs(); ++round) {
    check(round < 3, "a run is refused though nothing is wrong");
    world.settle();
  }
  audit(world, clients);
}

/// Empty if every promise held.
std::string problem_with(std::uint64_t seed,
                         const std::function<void(World&, Clients&)>& plant_bug = {}) try {
  spdlog::set_level(spdlog::level::off);
  Dice dice(seed);
  World world(seed);
  Clients clients(world, dice);
  if (plant_bug) plant_bug(world, clients);
  play(world, clients, dice);
  return "";
} catch (const std::exception& error) {
  return error.what();
}

std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* const given = std::getenv(name);
  return given ? std::stoull(given) : fallback;
}

TEST(Simulation, NothingAcknowledgedIsLostRepeatedOrReordered) {
  const std::uint64_t first = from_environment("RESPOOL_FIRST_SEED", 1);
  const std::uint64_t end = first + from_environment("RESPOOL_SEEDS", 200);
  for (std::uint64_t seed = first; seed < end; ++seed)
    ASSERT_EQ(problem_with(seed), "") << "with RESPOOL_FIRST_SEED=" << seed << " RESPOOL_SEEDS=1";
}

/// What the first seed to notice the bug says.
std::string first_problem(const std::function<void(World&, Clients&)>& plant_bug) {
  std::string problem;
  for (std::uint64_t seed = 1; seed <= 200 && problem.empty(); ++seed)
    problem = problem_with(seed, plant_bug);
  return problem;
}

TEST(Simulation, NoticesADiskThatLies) {
  EXPECT_THAT(first_problem([](World& world, Clients& /*clients*/) { world.make_disk_lie(); }),
              testing::AnyOf(HasSubstr("before that was on disk"), HasSubstr("a read missed")));
}

TEST(Simulation, NoticesARunThatTakesEffectTwice) {
  EXPECT_THAT(first_problem([](World& /*world*/, Clients& clients) { clients.repeat_under_new_ids(); }),
              testing::Not(testing::IsEmpty()));
}

TEST(Simulation, AThreadThatTakesADeletedOnesIdAtAnEarlierTimeIsListed) {
  const TemporaryFolder folder;
  const ThreadAddress thread{{"t"}};
  const auto open = [&] { return must(Engine::open({.data = folder.path()})); };
  const Json label = {{"label", "a"}};
  const auto listed = [](Engine& engine, const Json& metadata = {}) {
    return must(wait_for<std::vector<ThreadId>>([&](auto done) {
      engine.threads().find({.metadata = metadata, .order = ThreadOrder::thread_id}, done);
    }));
  };
  auto engine = open();
  must(engine->ask(thread, CreateThread{.metadata = label}));
  ASSERT_THAT(listed(*engine), testing::ElementsAre(thread.id));
  must(engine->ask(thread, DeleteThread()));
  engine.reset();

  set_clock_error(-std::chrono::days(1));
  engine = open();
  must(engine->ask(thread, CreateThread{.metadata = label}));

  EXPECT_THAT(listed(*engine), testing::ElementsAre(thread.id));
  EXPECT_THAT(listed(*engine, label), testing::ElementsAre(thread.id));
  set_clock_error({});
}

TEST(Simulation, ItsClockIsTheOneThatTheEngineReads) {
  const Time before = Stamp::fresh().now();
  set_clock_error(-std::chrono::days(1));
  EXPECT_LT(Stamp::fresh().now(), before);
  set_clock_error({});
}

}  // namespace
}  // namespace respool::simulation
