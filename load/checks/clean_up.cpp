#include "load/checks/clean_up.h"

#include <fmt/core.h>

#include "load/checks/errands.h"

namespace respool::load {
namespace {

constexpr std::size_t kCleaningPage = 1000;

class Cleaner {
 public:
  Cleaner(http::Client& client, const Population& population) : errands_(client), population_(population) {}

  void delete_threads() {
    for (const User& user : population_.users) {
      for (const PlayedThread& thread : user.threads) {
        if (!thread.has_loss) send({"DELETE", "/threads/" + thread.id});
      }
    }
    errands_.run();
  }

  /// Everything is found before anything is deleted, since a deletion would shift the pages.
  void delete_items() {
    find_namespaces(0);
    errands_.run();
    for (std::string& item : items_) send({"DELETE", "/store/items", std::move(item)});
    errands_.run();
  }

  const std::optional<Error>& first_failure() const { return first_failure_; }

 private:
  void send(http::Call call, std::function<void(const Json&)> use = nullptr) {
    errands_.add(std::move(call), [this, use = std::move(use)](const Result<Json>& answer) {
      if (answer && use) use(*answer);
      if (!answer && !first_failure_) first_failure_ = answer.error();
    });
  }

  void find_namespaces(std::size_t offset) {
    const Json query = {{"limit", kCleaningPage}, {"offset", offset}};
    send({"POST", "/store/namespaces", to_text(query)}, [this, offset](const Json& answer) {
      const Json& page = member(answer, "namespaces");
      for (const Json& labels : page) {
        if (population_.owns(labels)) find_items(labels, 0);
      }
      if (page.size() == kCleaningPage) find_namespaces(offset + kCleaningPage);
    });
  }

  void find_items(const Json& labels, std::size_t offset) {
    const Json query = {{"namespace_prefix", labels}, {"limit", kCleaningPage}, {"offset", offset}};
    send({"POST", "/store/items/search", to_text(query)}, [this, labels, offset](const Json& answer) {
      const Json& page = member(answer, "items");
      for (const Json& item : page) {
        if (member(item, "namespace") == labels)
          items_.push_back(to_text({{"namespace", labels}, {"key", member(item, "key")}}));
      }
      if (page.size() == kCleaningPage) find_items(labels, offset + kCleaningPage);
    });
  }

  Errands errands_;
  const Population& population_;
  std::vector<std::string> items_;  // the bodies of their deletions
  std::optional<Error> first_failure_;
};

}  // namespace

void clean_up(http::Client& client, const Scenario& scenario, const Population& population, Report& report) {
  Cleaner cleaner(client, population);
  cleaner.delete_threads();
  if (!scenario.is_only_echo()) cleaner.delete_items();
  if (const auto& failure = cleaner.first_failure()) {
    report.notes.push_back(fmt::format("Some data of the users {}* could not be removed: {}",
                                       population.prefix, failure->message));
  }
}

}  // namespace respool::load
