find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time waiting for disks and sockets, so they are built for compile speed.
add_compile_options(-O0)

# One test program for each folder of the product: tests/NAME/*.cpp becomes NAME_tests.
foreach(layer events persistence graph memory models actors http gateway load cli)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE respool::${layer} GTest::gmock GTest::gtest_main rapidcheck)
    add_test(NAME ${layer} COMMAND ${layer}_tests)
    set_tests_properties(${layer} PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=20270102")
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
