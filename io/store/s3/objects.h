// Operations on S3 objects. Each has the contract of the corresponding method of `Store`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/store/s3/client.h"
#include "io/store/store.h"

namespace tiltyard::io::s3 {

using ClientPointer = std::shared_ptr<Client>;

void read_object(const ClientPointer& client, const Object& object, Range range,
                 const Store::Done<absl::StatusOr<Contents>>& done);

/// The same, as one of many requests, which must not hold up those that a version waits for.
void read_object_in_bulk(const ClientPointer& client, const Object& object, Range range,
                         const Store::Done<absl::StatusOr<Contents>>& done);

void measure_object(const ClientPointer& client, const Object& object,
                    const Store::Done<absl::StatusOr<std::uint64_t>>& done);

/// `prefix` takes the place of the listing's folder.
void list_objects(const ClientPointer& client, const Object& prefix, const Listing& listing,
                  Store::Done<absl::StatusOr<std::vector<Entry>>> done);

void write_object(const ClientPointer& client, Object object, Pieces contents,
                  const Store::Done<absl::Status>& done);

/// Safe only on a server that has passed `prove_conditional_puts`.
void create_object(const ClientPointer& client, Object object, Pieces contents,
                   const Store::Done<absl::Status>& done);

/// Checks that the server honours put-if-absent, and gives Unimplemented if it lets `probe` be
/// created twice. The object is left in place, so that later checks take only one request.
void prove_conditional_puts(const ClientPointer& client, const Object& probe,
                            const Store::Done<absl::Status>& done);

/// Removes the objects whose keys are `prefix` and one of `names`. Many go in one request.
void remove_objects(const ClientPointer& client, const Object& prefix,
                    std::vector<std::string> names, const Store::Done<absl::Status>& done);

/// Removes every object whose key starts with that of `prefix`, a page of them at a time.
void remove_objects_under(const ClientPointer& client, const Object& prefix,
                          const Store::Done<absl::Status>& done);

}  // namespace tiltyard::io::s3
