cmake_minimum_required(VERSION 3.25)
project(Respool VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(RESPOOL_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
set(RESPOOL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/console.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layer.cmake)

# One target a folder. Each may include only what it links here, which tools/check_includes.py enforces.
respool_layer(events
  USES nlohmann_json::nlohmann_json tl::expected fmt::fmt Boost::headers PkgConfig::xxhash Threads::Threads
  PRIVATE Boost::json OpenSSL::Crypto tomlplusplus::tomlplusplus)
respool_layer(persistence USES respool::events PRIVATE PkgConfig::lmdb PkgConfig::pq spdlog::spdlog)
respool_embed(persistence/postgres/schema.cpp persistence/postgres/*.sql)
respool_layer(memory USES respool::events PRIVATE Boost::url ICU::i18n ICU::uc ${STEMMER})
respool_layer(graph USES respool::memory PRIVATE ${CCTZ})
respool_embed(graph/builtins.cpp graph/builtin/*.toml)
respool_layer(models USES respool::events PRIVATE CURL::libcurl ICU::uc ${CMAKE_DL_LIBS} spdlog::spdlog)
respool_layer(actors
  USES respool::graph respool::memory respool::models respool::persistence
  PRIVATE ${CAF_CORE} ${PROMETHEUS_CORE} PkgConfig::sodium spdlog::spdlog)
respool_layer(http USES respool::events PRIVATE Boost::url spdlog::spdlog)
# Beast 1.81 wrongly asserts that the end of a chunked body never comes a byte at a time.
target_compile_definitions(respool_http PRIVATE BOOST_DISABLE_ASSERTS)
respool_layer(gateway USES respool::actors respool::http PRIVATE OpenSSL::Crypto PkgConfig::sodium spdlog::spdlog)
respool_embed(gateway/openapi/openapi.cpp gateway/openapi/*.toml)
respool_console(respool_gateway)
respool_layer(load USES respool::http)
respool_embed(load/results/page.cpp load/results/report.html)
respool_layer(cli USES respool::gateway respool::load PRIVATE CLI11::CLI11 spdlog::spdlog)
respool_embed(cli/demo/demo.cpp cli/demo/*.toml)

respool_program(respool cli/main.cpp USES respool::cli)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  respool_program(library_door bench/doors/library.cpp USES respool::actors)
  set_target_properties(library_door PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(RESPOOL_TESTS)
  respool_program(tally examples/tally.cpp USES respool::gateway)
  enable_testing()
  add_subdirectory(tests)
endif()
