// The expected signatures are those of "Signature Calculations for the Authorization Header" in
// the Amazon S3 API Reference.
#include "io/store/s3/signing.h"

#include <string>

#include <gmock/gmock.h>

namespace tiltyard::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

io::s3::Headers signed_example(const std::string& method, const std::string& path,
                               const io::s3::Query& query, io::s3::Headers headers = {},
                               const io::Pieces& body = {}, const std::string& token = "") {
  headers["host"] = "examplebucket.s3.amazonaws.com";
  io::s3::sign({.method = method,
                .path = io::s3::encode_path(path),
                .query = io::s3::encode_query(query),
                .payload_sha256 = io::s3::sha256_of(body),
                .region = "us-east-1",
                .time = absl::FromCivil(absl::CivilDay(2013, 5, 24), absl::UTCTimeZone())},
               {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", token},
               headers);
  return headers;
}

TEST(Signing, MatchesThePublishedGet) {
  EXPECT_EQ(signed_example("GET", "/test.txt", {}, {{"range", "bytes=0-9"}})["authorization"],
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

TEST(Signing, MatchesThePublishedPut) {
  const io::Pieces body = {io::one_piece("Welcome to ")[0], io::one_piece("Amazon S3.")[0]};
  const io::s3::Headers headers = {{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                                   {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  EXPECT_THAT(signed_example("PUT", "/test$file.text", {}, headers, body)["authorization"],
              EndsWith("98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));
}

TEST(Signing, MatchesThePublishedQueries) {
  EXPECT_THAT(signed_example("GET", "/", {{"lifecycle", ""}})["authorization"],
              EndsWith("fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
  EXPECT_THAT(signed_example("GET", "/", {{"prefix", "J"}, {"max-keys", "2"}})["authorization"],
              EndsWith("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

TEST(Signing, SignsTheSessionToken) {
  io::s3::Headers headers = signed_example("GET", "/", {}, {}, {}, "a-token");
  EXPECT_EQ(headers["x-amz-security-token"], "a-token");
  EXPECT_THAT(headers["authorization"], HasSubstr(";x-amz-security-token,"));
}

TEST(Signing, EncodesAllButUnreservedCharacters) {
  EXPECT_EQ(io::s3::encode_path("/a b/+%?é~-._"), "/a%20b/%2B%25%3F%C3%A9~-._");
  EXPECT_EQ(io::s3::encode_query({{"prefix", "a/b&c=d"}}), "prefix=a%2Fb%26c%3Dd");
}

}  // namespace
}  // namespace tiltyard::testing
