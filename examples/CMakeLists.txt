# Each NAME.cpp here is the program bin/example_NAME.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  tiltyard_program(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE tiltyard::tiltyard)
endforeach()

target_link_libraries(example_transfers PRIVATE tiltyard_sample_table)
add_test(NAME example_transfers COMMAND example_transfers)

target_link_libraries(example_own_simulation PRIVATE tiltyard_simulator)
add_test(NAME example_own_simulation COMMAND example_own_simulation --runs 5)

find_package(GTest REQUIRED)
target_link_libraries(example_ingest_test PRIVATE tiltyard::testing GTest::gtest_main)
set_target_properties(example_ingest_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
add_test(NAME example_ingest_test COMMAND example_ingest_test)

add_dependencies(quick_tests example_transfers example_own_simulation example_ingest_test)
