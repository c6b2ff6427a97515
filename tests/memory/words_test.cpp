#include "memory/search/words.h"

#include <gmock/gmock.h>

#include "memory/search/field_path.h"

namespace respool {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

TEST(Words, AreFoldedAndStemmedWithoutTheCommonest) {
  EXPECT_THAT(search_words("The dogs were RUNNING to Ada's in May 2023."),
              ElementsAre("dog", "run", "ada", "may", "2023"));
  EXPECT_THAT(search_words(" ?! of the"), IsEmpty());
}

TEST(Words, ANegatedVerbIsNotAnotherWord) {
  EXPECT_THAT(search_words("Don won, but I won't and don’t"), ElementsAre("don", "won"));
}

TEST(Words, AreTheSameWhateverElseTheTextHolds) {
  const auto plain = search_words("cafe kettles user_name 3.14 it's strasse");
  EXPECT_EQ(search_words("Café—ＫＥＴＴＬＥＳ 🙂 user_name\u00a03.14 it’s Straße"), plain);
  EXPECT_EQ(search_words("cafe\u0301\xff kettles user_name 3.14 it's strasse"), plain);
}

TEST(Words, KeepOnlyTheFirstOfAPileOfMarks) {
  const auto piled = [](int pairs) {
    std::string text = "ж";
    while (pairs-- > 0) text += "\u0301\u0316";
    return text + " tea";
  };
  EXPECT_EQ(search_words(piled(200'000)), search_words(piled(15)));
  EXPECT_NE(search_words(piled(15)), search_words(piled(14)));
}

TEST(Words, OfAPhraseAreFoundInASentenceWithoutSpaces) {
  EXPECT_THAT(search_words("我每周六去图书馆"), IsSupersetOf(search_words("图书")));
  EXPECT_THAT(search_words("毎朝緑茶を飲みます"), IsSupersetOf(search_words("緑茶")));
  EXPECT_THAT(search_words("アイスコーヒーが好き"), IsSupersetOf({"コー", "ーヒ", "ヒー"}));
  EXPECT_THAT(search_words("도서관에 갑니다"), IsSupersetOf({"도서", "서관"}));
  EXPECT_THAT(search_words("ฉันชอบกาแฟ"), Contains("กาแฟ"));
  EXPECT_THAT(search_words("我的iPhones很好"), Contains(search_words("iphone").front()));
}

TEST(Words, TextIsLatinUnlessATenthOfItsLettersAreNot) {
  EXPECT_TRUE(is_latin_text("Où est le café? 🙂"));
  EXPECT_TRUE(is_latin_text("what does α stand for"));
  EXPECT_FALSE(is_latin_text("iPhone 的价格"));
  EXPECT_FALSE(is_latin_text("библиотека"));
}

std::vector<std::string> texts_at(std::string_view path) {
  const Json value =
      from_text(R"({"title": "Tea", "tags": ["green", "hot", null], "about": {"cups": 2, "from": "Uji"},
                                   "notes": [{"text": "one"}, {"text": "two"}]})");
  std::vector<std::string> texts;
  FieldPath::parse(path).value().collect(value, texts);
  return texts;
}

TEST(FieldPaths, FollowLangGraphsGrammar) {
  EXPECT_THAT(texts_at("about.from"), ElementsAre("Uji"));
  EXPECT_THAT(texts_at("tags[0]"), ElementsAre("green"));
  EXPECT_THAT(texts_at("notes[-1].text"), ElementsAre("two"));
  EXPECT_THAT(texts_at("tags[*]"), ElementsAre("green", "hot"));
  EXPECT_THAT(texts_at("about.*"), ElementsAre("2", "Uji"));
  EXPECT_THAT(texts_at("{title, about.from}"), ElementsAre("Tea", "Uji"));
  EXPECT_THAT(texts_at("notes[*].{text,text}"), ElementsAre("one", "two"));
  EXPECT_THAT(texts_at("about"), ElementsAre("cups: 2\nfrom: Uji"));
  EXPECT_THAT(texts_at("$"), ElementsAre(HasSubstr("tags: green, hot\ntitle: Tea")));
}

TEST(FieldPaths, ThatLeadNowhereMatchNothing) {
  for (const char* path : {"missing.x", "tags[3]", "tags[-4]", "title[0]", "about[*]", "title.*"})
    EXPECT_THAT(texts_at(path), IsEmpty()) << path;
}

TEST(FieldPaths, ThatAreMalformedAreRefusedByName) {
  for (const char* path : {"a[", "a[x]", "a[]", "a..b", "a.", "{a", "{a,}", "a]", "a}", "a[0]b"}) {
    const auto parsed = FieldPath::parse(path);
    ASSERT_FALSE(parsed) << path;
    EXPECT_THAT(parsed.error().message, HasSubstr(path));
  }
  EXPECT_FALSE(FieldPath::parse(std::string(100'000, '{')));
}

}  // namespace
}  // namespace respool
