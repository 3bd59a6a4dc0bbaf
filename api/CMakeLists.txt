# The library that embedders link: the public API, and all that lies between it and core/ or a store.
tiltyard_library(tiltyard . ../actors ../io/async ../io/table)
add_library(tiltyard::tiltyard ALIAS tiltyard)
target_link_libraries(tiltyard PUBLIC tiltyard_core PRIVATE tiltyard_io ${CAF_CORE})
