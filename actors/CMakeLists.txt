tiltyard_library(tiltyard)
add_library(tiltyard::tiltyard ALIAS tiltyard)
target_link_libraries(tiltyard PUBLIC tiltyard_core PRIVATE tiltyard_io ${CAF_CORE})
