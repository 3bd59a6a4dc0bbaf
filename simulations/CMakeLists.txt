tiltyard_sources(sources kernel storage stock model workload world)
add_library(tiltyard_simulator STATIC simulator.cpp ${sources})
tiltyard_configure(tiltyard_simulator)
target_link_libraries(tiltyard_simulator
  PUBLIC tiltyard tiltyard_io
  PRIVATE ${CAF_CORE} roaring::roaring nlohmann_json::nlohmann_json)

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
