// The calls that commit: they turn requests into submissions to the library, and answer them.
#pragma once

#include <memory>
#include <string>

#include <absl/status/status.h>

#include "tiltyard/service.pb.h"
#include "tools/server/codec.h"
#include "tools/server/grpc_call.h"
#include "tools/server/health.h"
#include "tools/server/logging.h"
#include "tools/server/metrics.h"
#include "tools/server/tables.h"

namespace tiltyard::server {

/// A request that has arrived gets an outcome, whether or not its client waits for it. Only the
/// budget of memory and the table's own limits can refuse it for overload. Safe on any loop.
class Committer {
 public:
  Committer(Tables& tables, Codec& codec, const Health& health, Metrics& metrics)
      : tables_(tables), codec_(codec), health_(health), metrics_(metrics) {}

  io::Task<absl::Status> commit(GrpcCall& call);
  io::Task<absl::Status> commit_stream(GrpcCall& call);
  io::Task<absl::Status> reserve_fragments(GrpcCall& call);
  /// `commit`, for a request that has been read already. It empties `bytes`.
  io::Task<v1::Outcome> commit(Call& call, grpc::ByteBuffer& bytes);

 private:
  struct Commit;
  using Submit = io::Task<absl::Status> (Committer::*)(Call&, grpc::ByteBuffer&, Codec::Turn,
                                                       Commit&);

  /// Serves a call that has one request.
  io::Task<absl::Status> answer_one(GrpcCall& call, Submit submit_request);
  io::Task<v1::Outcome> outcome_of(Call& call, grpc::ByteBuffer& bytes, Submit submit_request);
  /// Both end once the request is with the pipeline, so requests keep their order. An error means
  /// that it was not submitted.
  io::Task<absl::Status> submit(Call& call, grpc::ByteBuffer& bytes, Codec::Turn turn,
                                Commit& commit);
  io::Task<absl::Status> submit_reservation(Call& call, grpc::ByteBuffer& bytes, Codec::Turn turn,
                                            Commit& commit);
  template <class Request>
  io::Task<absl::Status> decode(Call& call, grpc::ByteBuffer& bytes, Codec::Turn turn,
                                Request& request, Commit& commit);
  io::Task<absl::Status> open_for_commit(Call& call, const std::string& name, Commit& commit);
  /// Waits for the outcome, or makes one of the error of `submitted`.
  io::Task<v1::Outcome> conclude(Call& call, std::unique_ptr<Commit> commit,
                                 absl::Status submitted);

  Tables& tables_;
  Codec& codec_;
  const Health& health_;
  Metrics& metrics_;
  /// For commits whose table could not be opened.
  TroubleLog trouble_;
};

}  // namespace tiltyard::server
