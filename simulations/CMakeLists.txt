# What embedders link to test their services. `tiltyard-sim` is built on the same kernel and stores.
tiltyard_library(tiltyard_testing kernel storage testing)
add_library(tiltyard::testing ALIAS tiltyard_testing)
set_target_properties(tiltyard_testing PROPERTIES EXPORT_NAME testing)
target_link_libraries(tiltyard_testing
  PUBLIC tiltyard
  PRIVATE tiltyard_io ${CAF_CORE} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(NOT TILTYARD_BUILD_TESTS)
  if(NOT TILTYARD_INSTALL)
    set_target_properties(tiltyard_testing PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  return()
endif()

tiltyard_sources(sources stock model workload world)
add_library(tiltyard_simulator STATIC simulator.cpp ${sources})
tiltyard_configure(tiltyard_simulator)
target_link_libraries(tiltyard_simulator
  PUBLIC tiltyard_testing tiltyard_io
  PRIVATE roaring::roaring)

tiltyard_program(tiltyard-sim main.cpp)
target_link_libraries(tiltyard-sim PRIVATE tiltyard_simulator)
tiltyard_use_jemalloc(tiltyard-sim)
add_dependencies(quick_tests tiltyard-sim)

# Sanitizers are too slow to hunt planted bugs. They replay few seeds here, since CI holds 30 of
# theirs against the optimized build's.
set(replayed_seeds 2)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(replayed_seeds 20)
  add_subdirectory(planted)
endif()

add_test(NAME simulation COMMAND tiltyard-sim --seed 1 --runs 2000 --coverage)
# The longest test starts first, even where ctest has no earlier times to go by.
set_tests_properties(simulation PROPERTIES LABELS long COST 1000)
add_test(NAME simulation.replay
  COMMAND ${CMAKE_COMMAND} -DSIMULATOR=$<TARGET_FILE:tiltyard-sim> -DSEEDS=${replayed_seeds} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/replay_test.cmake)
