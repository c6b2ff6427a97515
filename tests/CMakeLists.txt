find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time waiting for disks and sockets, so they are built for compile speed.
add_compile_options(-O0)

# tests/NAME/*.cpp becomes the program NAME_tests, which links the libraries that follow.
function(respool_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main rapidcheck)
  add_test(NAME ${name} COMMAND ${${name}_runner} $<TARGET_FILE:${name}_tests>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=20270102")
endfunction()

set(persistence_runner pg_virtualenv -t) # gives it a PostgreSQL of its own
foreach(layer events persistence graph memory models actors http gateway load cli)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${layer})
    respool_tests(${layer} respool::${layer})
  endif()
endforeach()
target_link_libraries(actors_tests PRIVATE respool::load)  # for the model simulator
target_compile_definitions(graph_tests PRIVATE RESPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")  # for the examples

# Serves the generated graphs of tests/differential.
respool_program(spec_server differential/spec_server.cpp USES respool::gateway)

# Prints the built-in embedder's tokens and vectors for tests/embedding.
add_executable(embedding_probe embedding/probe.cpp)
target_link_libraries(embedding_probe PRIVATE respool::models)

# Applies patches and checks schemas for tests/schemas and tests/conformance.
add_executable(json_probe schemas/probe.cpp)
target_link_libraries(json_probe PRIVATE respool::memory)

# Every build tries the fuzz targets on their seeds. The fuzzer itself needs clang; see `./dev soak fuzz`.
file(GLOB sources CONFIGURE_DEPENDS fuzz/targets/*.cpp)
add_library(fuzz_targets STATIC ${sources})
target_link_libraries(fuzz_targets PUBLIC respool::gateway PRIVATE PkgConfig::sodium)
respool_tests(fuzz fuzz_targets)
if(RESPOOL_SANITIZE MATCHES fuzzer)
  respool_program(fuzz fuzz/main.cpp USES fuzz_targets -fsanitize=fuzzer)
endif()

# The wrapped symbol is system_clock::now; see simulation/faulty_clock.cpp.
respool_tests(simulation respool::actors spdlog::spdlog -Wl,--wrap=_ZNSt6chrono3_V212system_clock3nowEv)

# Preloaded by tests/faults. A sanitizer's runtime is in the server, and not in what the server starts.
add_library(faulty_disk MODULE faults/faulty_disk.cpp)
target_compile_options(faulty_disk PRIVATE -fno-sanitize=all)
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})

if(RESPOOL_SANITIZE MATCHES thread)
  target_sources(respool_actors PRIVATE actors/tsan/caf_order.cpp)
endif()
