find_package(GTest REQUIRED)

# Optimizing the tests themselves would take far longer than it saved.
add_compile_options(-O0)

# The test program `<name>_test`, from every .cpp file under `folder`, linked with the rest.
function(tiltyard_suite name folder)
  tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  tiltyard_program(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

tiltyard_suite(table core/table tiltyard_core)
tiltyard_suite(manifest core/manifest tiltyard_core)
tiltyard_suite(transaction api/transaction tiltyard)
tiltyard_suite(log core/log tiltyard_core)
tiltyard_suite(archive io/table tiltyard tiltyard_io)
tiltyard_suite(logged_table api/log tiltyard_rows)
tiltyard_suite(publish core/publish tiltyard_core)
tiltyard_suite(store io/store tiltyard_io)
tiltyard_suite(base core/base tiltyard_core)
tiltyard_suite(format core/format tiltyard_core zstd::libzstd_shared)
tiltyard_suite(resolve core/resolve tiltyard)
set_source_files_properties(core/resolve/matrix_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TILTYARD_OPERATIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/operations.md")
tiltyard_suite(parsers core/parsers tiltyard_fuzz_targets)
add_subdirectory(fuzz)
tiltyard_suite(index core/index tiltyard)
tiltyard_suite(scenarios scenarios tiltyard_rows)
tiltyard_suite(stress stress tiltyard_rows ${CAF_CORE})
add_subdirectory(interop)
add_subdirectory(compatibility)

if(TILTYARD_BUILD_SERVER)
  # The Python client, and the server through it. One test for each file, to run side by side.
  file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tests/test_*.py)
  foreach(script IN LISTS scripts)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python_\\1" name ${script})
    add_test(NAME ${name}
             COMMAND sh -c [[exec "${TILTYARD_PEERS:-build/peers}/py/bin/python" -m pytest -q "$0"]] ${script}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
      LABELS peers
      ENVIRONMENT TILTYARD=${PROJECT_BINARY_DIR}/bin/tiltyard)
  endforeach()
endif()
