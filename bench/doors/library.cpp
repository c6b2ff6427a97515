// Times calls of the C++ library on a data folder, and prints each one's milliseconds and answer as JSON.

#include <chrono>
#include <iostream>

#include "actors/engine.h"

namespace respool {
namespace {

using Call = std::function<Json(std::size_t number)>;
using Calls = std::vector<std::pair<std::string, Call>>;

template <class T>
T checked(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

Calls thread_calls(Engine& engine, const Json& given) {
  const ThreadAddress thread{.id = {given.at("thread")}};
  const auto get_state = [&engine, thread](std::size_t) {
    return from_text(checked(engine.ask(thread, GetState()))).at("values").at("messages").size();
  };
  const auto history = [&engine, &given, thread](std::size_t) {
    return from_text(checked(engine.ask(thread, GetHistory{.limit = given.at("limit")}))).size();
  };
  const auto run = [&engine, &given](std::size_t number) {
    const StartRun turn{.graph = "echo", .input = given.at("inputs").at(number)};
    return checked(engine.invoke(given.at("thread"), turn)).at("messages").size();
  };
  return {{"get state", get_state}, {"history page", history}, {"run", run}};
}

Calls memory_calls(Store& store, const Json& given) {
  const ItemKey item{given.at("namespace"), "0"};
  const SearchItems items{.prefix = item.ns, .query = given.at("query"), .limit = given.at("limit")};
  const SearchFacts facts{.query = items.query, .filter = given.at("owner"), .limit = items.limit};
  const auto put = [&store, item](std::size_t number) {
    checked(store.ask(PutItem{.at = item, .value = {{"text", "New " + std::to_string(number)}}}));
    return Json();
  };
  const auto get = [&store, item](std::size_t) {
    return from_text(checked(store.ask(GetItem{.at = item})).value_or(Item()).value).at("text");
  };
  return {{"store search", [&store, items](std::size_t) { return checked(store.ask(items)).size(); }},
          {"store put", put},
          {"store get", get},
          {"fact search", [&store, facts](std::size_t) { return checked(store.ask(facts)).size(); }}};
}

void time_calls(const Calls& calls, std::size_t tries, Json& timings) {
  for (const auto& [name, call] : calls) {
    for (std::size_t number = 0; number < tries; ++number) {
      const auto started = std::chrono::steady_clock::now();
      const Json answer = call(number);
      const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - started;
      timings[name].push_back(Json::array({taken.count(), answer}));
    }
  }
}

Json time_all(const Json& given) {
  const auto engine = checked(Engine::open({.data = given.at("folder").get<std::string>()}));
  Json timings;
  time_calls(thread_calls(*engine, given), given.at("inputs").size(), timings);
  time_calls(memory_calls(engine->store(), given), given.at("inputs").size(), timings);
  return timings;
}

}  // namespace
}  // namespace respool

int main() try {
  std::cout << respool::time_all(respool::Json::parse(std::cin)) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
