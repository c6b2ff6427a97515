#include "events/event_codec.h"

#include <gtest/gtest.h>

namespace respool {
namespace {

struct OldDetails {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(OldDetails, (), (name))

struct OldEvent {
  OldDetails details;
};
BOOST_DESCRIBE_STRUCT(OldEvent, (), (details))

struct GrownDetails {
  std::string name;
  int added = 1;
};
BOOST_DESCRIBE_STRUCT(GrownDetails, (), (name, added))

struct GrownEvent {
  GrownDetails details;
  int added = 2;
};
BOOST_DESCRIBE_STRUCT(GrownEvent, (), (details, added))

TEST(EventCodecTest, MembersAddedAtTheEndReadFromOlderRecordsAsTheirDefaults) {
  const std::string stored = encode(OldEvent{{"kept"}});
  const auto event = EncodedEvent{.members = stored}.as<GrownEvent>(nullptr);
  EXPECT_EQ(event.details.name, "kept");
  EXPECT_EQ(event.details.added, 1);
  EXPECT_EQ(event.added, 2);
}

}  // namespace
}  // namespace respool
