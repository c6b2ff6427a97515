#include "http/client.h"

#include <thread>

#include "tests/http/server_fixture.h"

namespace respool::http {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class ClientTest : public ServerFixture {
 protected:
  std::unique_ptr<Client> open() { return Client::open({.url = server->url()}).value(); }
};

TEST_F(ClientTest, SendsTheKeyUnderThePathOfTheUrl) {
  const auto client = Client::open({.url = server->url() + "/header/", .api_key = "k\r\nx: y"}).value();
  EXPECT_EQ(client->call({.target = "/x-api-key"}).value().body, "<k%0D%0Ax: y>");
}

TEST_F(ClientTest, CarriesBodiesLargerThanAnyBuffer) {
  const std::string body(12'000'000, 'x');
  EXPECT_TRUE(open()->call({"POST", "/echo", body}).value().body == "<" + body + ">");
}

TEST_F(ClientTest, JsonGivesTheServersError) {
  const Error error = open()->json({.target = "/secret"}).error();
  EXPECT_EQ(error.code, Code::unauthorized);
  EXPECT_EQ(error.message, "send a key");
  EXPECT_TRUE(open()->json({.target = "/empty"}).value().is_null());
  EXPECT_THAT(open()->json({.target = "/echo"}).error().message, HasSubstr("not JSON"));
}

TEST_F(ClientTest, HandsOverEachEventBeforeTheStreamEnds) {
  std::promise<void> seen;
  const std::jthread sender([&] {
    const ResponderPtr responder = held();
    responder->begin_events({});
    responder->send_event("first", "1");
    if (happens(seen)) responder->send_event("", "2");
  });
  std::vector<std::string> events;
  const auto on_event = [&](const SseEvent& event) {
    events.push_back(std::string(event.type) + "=" + std::string(event.data));
    if (events.size() == 1) seen.set_value();
  };
  EXPECT_EQ(open()->call({.target = "/hold", .on_event = on_event}).value().status, 200);
  EXPECT_THAT(events, ElementsAre("first=1", "message=2"));
}

TEST_F(ClientTest, AStreamThatIsCutOffIsAnError) {
  ResponderPtr responder;
  const std::jthread sender([&] {
    responder = held();
    responder->begin_events({});
    server.reset();
  });
  const auto response = open()->call({.target = "/hold", .on_event = [](const SseEvent&) {}});
  EXPECT_THAT(response.error().message, HasSubstr("lost the connection"));
}

TEST_F(ClientTest, ManySessionsShareOneThreadAndReconnectAfterARefusal) {
  const auto client = open();
  std::vector<std::unique_ptr<Session>> sessions(200);
  std::size_t answered = 0;
  for (std::size_t number = 0; number < sessions.size(); ++number) {
    sessions[number] = client->session();
    sessions[number]->send({"POST", "/secret", "closes the connection"}, [&,
                                                                          number](Result<Response> refusal) {
      EXPECT_EQ(refusal.value().status, 401);
      sessions[number]->send({"POST", "/echo", std::to_string(number)}, [&, number](Result<Response> echo) {
        answered += echo.value().body == "<" + std::to_string(number) + ">";
      });
    });
  }
  client->run();
  EXPECT_EQ(answered, sessions.size());
}

TEST_F(ClientTest, GivesUpOnASilentServer) {
  const auto client = Client::open({.url = server->url(), .patience = 100ms}).value();
  EXPECT_EQ(client->call({.target = "/hold"}).error().code, Code::timed_out);
}

TEST_F(ClientTest, NamesTheServerThatIsDown) {
  const auto client = open();
  const std::string url = server->url();
  server.reset();
  EXPECT_THAT(client->call({.target = "/echo"}).error().message, HasSubstr("cannot connect to " + url));
}

TEST(ClientUrlTest, SaysWhatIsWrong) {
  EXPECT_THAT(Client::open({.url = "https://127.0.0.1"}).error().message,
              HasSubstr("https is not supported"));
  for (const char* url :
       {"", "localhost:8123", "http://", "http://127.0.0.1:99999", "http://a:b@127.0.0.1"}) {
    EXPECT_THAT(Client::open({.url = url}).error().message, HasSubstr("must look like")) << url;
  }
}

}  // namespace
}  // namespace respool::http
