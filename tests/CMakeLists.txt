find_package(GTest REQUIRED)

# Optimizing the tests themselves would take far longer than it saved.
add_compile_options(-O0)
# GoogleTest gives its users this option. All targets here need it, to share one precompiled header.
add_compile_options(-DGTEST_HAS_PTHREAD=1)

# The test program `<name>_test`, from every .cpp file under `folder`, linked with the rest.
function(tiltyard_suite name folder)
  tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  tiltyard_program(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  add_dependencies(quick_tests ${name}_test)
  # Tests run in the project's root. Its full path would keep checkouts from sharing objects.
  target_compile_definitions(${name}_test PRIVATE TILTYARD_SOURCE_DIR=".")
  # In this style a death test starts a new process, so a memory cap meets no heap left by other tests.
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 --gtest_death_test_style=threadsafe
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# One program for each folder here that has a *_test.cpp under it, and no CMakeLists.txt of its own.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM suites REPLACE /.* "")
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt)
    tiltyard_suite(${suite} ${suite} tiltyard_sample_table tiltyard_testing)
  endif()
endforeach()
target_link_libraries(core_test PRIVATE tiltyard_fuzz_targets)
target_link_libraries(stress_test PRIVATE ${CAF_CORE})

add_subdirectory(fuzz)
add_subdirectory(interop)
add_subdirectory(compatibility)

if(TILTYARD_BUILD_SERVER)
  # The Python client, and the server through it. One test for each file, to run side by side.
  file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tests/test_*.py
       ${PROJECT_SOURCE_DIR}/python/tests/with_ray/test_*.py)
  foreach(script IN LISTS scripts)
    # Ray needs other releases of pyarrow and gRPC, and so an environment of its own.
    set(environment py)
    if(script MATCHES "/with_ray/[^/]*$")
      set(environment ray)
    endif()
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python_\\1" name ${script})
    add_test(NAME ${name}
             COMMAND sh -c [[exec "${TILTYARD_PEERS:-build/peers}/$1/bin/python" -m pytest -q "$0"]]
                     ${script} ${environment}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
      LABELS peers
      ENVIRONMENT TILTYARD=${PROJECT_BINARY_DIR}/bin/tiltyard)
  endforeach()
endif()
