// A simulated data file: bare 32-bit values, column after column, and then a real footer.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tiltyard/schema.pb.h"

namespace tiltyard::sim {

/// `cells` with the footer of format 2.0 after them.
std::string encode_data_file(std::string cells, const pb::Schema& schema, std::uint64_t rows);
/// Empty if the file is cut short.
std::string_view cells_of_data_file(std::string_view bytes);

}  // namespace tiltyard::sim
