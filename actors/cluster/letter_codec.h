#pragma once

#include "actors/letter.h"
#include "graph/stream/follower.h"

// Letters, replies and moments as they travel between nodes. Reading throws DecodeError.
namespace respool {

/// Raise it whenever any of these changes its bytes. Nodes that differ in it do not join one cluster.
inline constexpr std::uint64_t kLinkProtocol = 1;

/// Its follower, if it can have one.
FollowerPtr* follower_in(Letter& letter);

/// Less its follower and callbacks, of which it only says what they ask for.
std::string encode_letter(Letter& letter);

struct ArrivedLetter {
  LetterPtr letter;
  std::optional<Interest> interest;  // of its follower
  bool awaits_acceptance = false;
};
/// The letter's reply is encoded, and given to `on_reply`.
ArrivedLetter decode_letter(std::string_view bytes, const std::function<void(std::string)>& on_reply);
/// Answers the letter that was sent with what its copy was answered.
void answer_letter(const Letter& letter, std::string_view reply);

/// Each holds its scene only if that differs from the one before, which these two keep in `last`.
std::string encode_moment(const StreamMoment& moment, std::shared_ptr<const Scene>& last);
StreamMoment decode_moment(std::string_view bytes, std::shared_ptr<const Scene>& last);

}  // namespace respool
