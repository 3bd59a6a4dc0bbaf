// Storage options, and where credentials come from. Nothing here sends a request.
#include "io/store/s3/settings.h"

#include <chrono>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "core/base/status.h"
#include "io/store/s3/credentials.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard::testing {
namespace {

using absl::StatusCode;
using io::s3::Options;

class S3Settings : public ::testing::Test {
 protected:
  absl::StatusOr<io::s3::Settings> settings(const Options& given) {
    ASSIGN_OR_RETURN(const Options options, io::s3::normalize(given));
    return io::s3::make_settings(options, variables_);
  }

  std::string bucket_url(const Options& given) {
    const io::s3::Settings made = settings(given).value();
    const io::s3::Address address = made.address_of("b", made.region);
    return address.scheme + "://" + address.host + address.path;
  }

  /// As "key:secret:token".
  absl::StatusOr<std::string> keys(const Options& given,
                                   const io::RefreshCredentials& refresh = {}) {
    ASSIGN_OR_RETURN(const Options options, io::s3::normalize(given));
    ASSIGN_OR_RETURN(const auto source, io::s3::find_credentials(options, refresh, variables_));
    ASSIGN_OR_RETURN(const io::s3::Credentials found, source());
    return found.key_id + ":" + found.secret + ":" + found.session_token;
  }

  TemporaryFolder home_;
  Options environment_ = {{"HOME", home_.path()}};
  io::s3::Variables variables_ = [this](const std::string& name) { return environment_[name]; };
};

TEST_F(S3Settings, KeysHaveAliasesAndAnyCase) {
  EXPECT_EQ(
      io::s3::normalize({{"AWS_Access_Key_ID", "k"},
                         {"aws_endpoint_url", "e"},
                         {"TOKEN", "t"},
                         {"region", "r"},
                         {"aws_region", "r"},
                         {"profile", ""}})
          .value(),
      (Options{
          {"access_key_id", "k"}, {"endpoint", "e"}, {"session_token", "t"}, {"region", "r"}}));
}

TEST_F(S3Settings, AnUnknownKeySuggestsTheNearest) {
  EXPECT_THAT(settings({{"aws_secret_acess_key", "x"}}),
              Fails(StatusCode::kInvalidArgument, "did you mean 'aws_secret_access_key'?"));
  EXPECT_THAT(settings({{"regoin", "x"}}), Fails(StatusCode::kInvalidArgument, "'region'?"));
}

TEST_F(S3Settings, RefusesBadValuesWithoutShowingThem) {
  const std::vector<std::pair<Options, std::string>> cases = {
      {{{"endpoint", "http://hush.invalid"}}, "allow_http"},
      {{{"endpoint", "https://key:hush@host.invalid"}}, "plain URL"},
      {{{"endpoint", "hush.invalid"}}, "plain URL"},
      {{{"region", "hush.invalid/"}}, "'region'"},
      {{{"allow_http", "hush"}}, "true or false"},
      {{{"client_max_retries", "hush"}}, "whole number"},
      {{{"timeout", "hush"}}, "duration"},
      {{{"timeout", "0"}}, "duration"},
      {{{"user_agent", "hush\r\nx: y"}}, "printable"},
      {{{"allow_invalid_certificates", "true"}}, "ca_bundle"},
      {{{"conditional_put", "disabled"}}, "If-None-Match"},
      {{{"s3_express", "true"}}, "in order"},
      {{{"token", "hush"}, {"aws_session_token", "hush2"}}, "twice"}};
  for (const auto& [options, words] : cases) {
    const absl::Status status = settings(options).status();
    EXPECT_THAT(status, Fails(StatusCode::kInvalidArgument, words));
    EXPECT_THAT(status.ToString(), ::testing::Not(::testing::HasSubstr("hush")));
  }
}

TEST_F(S3Settings, AddressesBucketsInBothStyles) {
  const std::pair<std::string, std::string> hosted = {"virtual_hosted_style_request", "TRUE"};
  EXPECT_EQ(bucket_url({}), "https://s3.us-east-1.amazonaws.com/b");
  EXPECT_EQ(bucket_url({hosted, {"region", "eu-west-3"}}), "https://b.s3.eu-west-3.amazonaws.com");
  EXPECT_EQ(bucket_url({{"region", "cn-north-1"}}), "https://s3.cn-north-1.amazonaws.com.cn/b");
  EXPECT_EQ(bucket_url({{"endpoint", "http://h:9/s3/"}, {"allow_http", "1"}}), "http://h:9/s3/b");
  EXPECT_EQ(bucket_url({hosted, {"endpoint", "https://h"}}), "https://b.h");
  EXPECT_EQ(bucket_url({hosted, {"endpoint", "https://b.h"}}), "https://b.h");
}

TEST_F(S3Settings, OptionsOutrankVariables) {
  environment_.insert({{"AWS_ENDPOINT_URL", "https://all"}, {"AWS_DEFAULT_REGION", "fallback"}});
  EXPECT_EQ(bucket_url({}), "https://all/b");
  environment_["AWS_ENDPOINT_URL_S3"] = "https://s3";
  EXPECT_EQ(bucket_url({}), "https://s3/b");
  EXPECT_EQ(bucket_url({{"endpoint", "https://given"}}), "https://given/b");
  EXPECT_EQ(settings({}).value().region, "fallback");
  environment_["AWS_REGION"] = "ambient";
  EXPECT_EQ(settings({}).value().region, "ambient");
  EXPECT_EQ(settings({{"default_region", "given"}}).value().region, "given");
  environment_["AWS_ALLOW_HTTP"] = "perhaps";
  EXPECT_THAT(settings({}), Fails(StatusCode::kInvalidArgument, "AWS_ALLOW_HTTP must be"));
}

TEST_F(S3Settings, ReadsDurationsAsLanceWritesThem) {
  for (const char* text : {"90", "90s", "90 seconds", "1m 30s", "90000ms"}) {
    EXPECT_EQ(settings({{"timeout", text}}).value().transport.timeout, std::chrono::seconds(90));
  }
}

TEST_F(S3Settings, TakesCredentialsFromTheFirstPlaceThatHasThem) {
  environment_["AWS_SHARED_CREDENTIALS_FILE"] = home_ / "keys";
  std::ofstream(home_ / "keys")
      << "# aws_session_token = no\n[default]\r\naws_access_key_id = dk\r\n"
         "aws_secret_access_key=ds=\n\n[ other ]\naws_access_key_id=ok\n"
         "aws_secret_access_key=os\naws_session_token=ot\n";
  EXPECT_EQ(keys({}).value(), "dk:ds=:");
  environment_["AWS_PROFILE"] = "other";
  EXPECT_EQ(keys({}).value(), "ok:os:ot");
  environment_["AWS_ACCESS_KEY_ID"] = "vk";
  environment_["AWS_SECRET_ACCESS_KEY"] = "vs";
  environment_["AWS_SESSION_TOKEN"] = "vt";
  EXPECT_EQ(keys({}).value(), "vk:vs:vt");
  EXPECT_EQ(keys({{"profile", "default"}}).value(), "dk:ds=:");
  const Options given = {{"aws_access_key_id", "gk"}, {"aws_secret_access_key", "gs"}};
  EXPECT_EQ(keys(given).value(), "gk:gs:");
  const auto refresh = [] { return Options{{"access_key_id", "rk"}, {"secret_access_key", "rs"}}; };
  EXPECT_EQ(keys(given, refresh).value(), "rk:rs:");
}

TEST_F(S3Settings, SaysWhatIsWrongWithCredentials) {
  EXPECT_THAT(keys({{"aws_access_key_id", "k"}}),
              Fails(StatusCode::kInvalidArgument, "aws_secret_access_key is missing"));
  EXPECT_THAT(keys({{"aws_access_key_id", "k\n"}, {"aws_secret_access_key", "s"}}),
              Fails(StatusCode::kInvalidArgument, "not printable"));
  EXPECT_THAT(keys({}, []() -> Options { throw std::runtime_error("vault is sealed"); }),
              Fails(StatusCode::kUnknown, "vault is sealed"));
}

TEST_F(S3Settings, NeverTurnsToANetworkServiceForCredentials) {
  EXPECT_THAT(keys({}), Fails(StatusCode::kInvalidArgument, "no S3 credentials"));
  for (const char* key : {"aws_metadata_endpoint", "aws_imdsv1_fallback", "aws_role_arn",
                          "aws_container_credentials_full_uri"}) {
    EXPECT_THAT(keys({{key, "x"}}), Fails(StatusCode::kUnimplemented, key));
  }
}

}  // namespace
}  // namespace tiltyard::testing
