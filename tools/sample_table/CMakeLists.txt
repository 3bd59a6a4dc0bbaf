tiltyard_library(tiltyard_rows .)
target_link_libraries(tiltyard_rows PUBLIC tiltyard tiltyard_io)
