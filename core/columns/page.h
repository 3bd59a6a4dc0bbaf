// A page of one column of a data file, on its way out or in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "core/format/data_file.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {

inline constexpr std::string_view kArrayEncodingType = "/lance.encodings.ArrayEncoding";
inline constexpr std::string_view kColumnEncodingType = "/lance.encodings.ColumnEncoding";
/// The column encoding which says that the pages are the values, and nothing more.
inline constexpr std::string_view kPlainColumnEncoding{"\x0a\x00", 2};

/// Plain pages are the quickest to write. Compressed ones are about the size of Lance's own.
enum class Pages : std::uint8_t { kPlain, kCompressed };

struct NewPage {
  std::uint64_t length = 0;
  /// An encoded ArrayEncoding in format 2.0, and a PageLayout in later ones.
  std::string encoding;
  std::vector<std::string> buffers;
};

/// The pages of each column of a file, in order.
using NewColumns = std::vector<std::vector<NewPage>>;

/// A page that has been read, with its bytes borrowed and not yet trusted.
struct StoredPage {
  std::uint64_t length = 0;
  const pb::PageEncoding* encoding = nullptr;
  std::vector<std::string_view> buffers;
};

/// Decodes the page's encoding, which must be of `type`, and have no field that is not known here.
absl::Status decode_encoding(const StoredPage& page, std::string_view type,
                             google::protobuf::Message& encoding);

/// Refuses, by its name, the member of `encoding`'s oneof that has this number.
absl::Status unsupported_encoding(const google::protobuf::Message& encoding, int number);
absl::Status short_page();

}  // namespace tiltyard::core
