find_package(benchmark REQUIRED)

tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
tiltyard_program(tiltyard-microbench ${sources})
target_link_libraries(tiltyard-microbench PRIVATE tiltyard_sample_table tiltyard_testing
                      benchmark::benchmark_main)
