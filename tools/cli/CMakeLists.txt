find_package(CLI11 REQUIRED)

tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
tiltyard_program(tiltyard_cli ${sources})
set_target_properties(tiltyard_cli PROPERTIES OUTPUT_NAME tiltyard)
target_link_libraries(tiltyard_cli PRIVATE tiltyard_workloads CLI11::CLI11 nlohmann_json::nlohmann_json)
# Most of this file is CLI11, which is slow to optimize and runs once.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
