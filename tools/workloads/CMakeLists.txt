tiltyard_library(tiltyard_workloads .)
target_link_libraries(tiltyard_workloads PUBLIC tiltyard_rows absl::cleanup)
