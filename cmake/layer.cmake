if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Most of a file's compile time goes to templates that its neighbours instantiate too, so files are
# compiled in batches. That makes a full build about three times as quick.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_UNITY_BUILD)
  add_compile_options(-Wno-subobject-linkage) # in a batch, g++ takes each source for a header
endif()
if(RESPOOL_SANITIZE)
  add_compile_options(-fsanitize=${RESPOOL_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${RESPOOL_SANITIZE})
endif()

# The library respool::NAME, made of every source file under the folder NAME.
function(respool_layer name)
  cmake_parse_arguments(layer "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(respool_${name} STATIC ${sources})
  add_library(respool::${name} ALIAS respool_${name})
  target_compile_features(respool_${name} PUBLIC cxx_std_20)
  target_compile_definitions(respool_${name} PRIVATE RESPOOL_VERSION="${PROJECT_VERSION}")
  target_include_directories(respool_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(respool_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY RESPOOL_LAYERS ${name})
endfunction()

# An executable in the build folder. A turn makes thousands of short-lived allocations, and tcmalloc gives
# them the memory that was freed last, which is still in the cache. The sanitizers bring their own allocator.
function(respool_program name source)
  cmake_parse_arguments(program "" "" "USES" ${ARGN})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(NOT RESPOOL_SANITIZE)
    # Nothing names a symbol of its own, so the linker would drop it.
    target_link_libraries(${name} PRIVATE -Wl,--push-state,--no-as-needed ${TCMALLOC} -Wl,--pop-state)
  endif()
  target_link_libraries(${name} PRIVATE ${program_USES})
endfunction()
