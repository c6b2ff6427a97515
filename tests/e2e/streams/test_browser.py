"""A React page in Chromium, on another origin: the SDK's `useStream`, and that of @langchain/react."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import Page, expect

from tests.e2e.waiting import wait_until


@pytest.fixture
def api(start, graphs, site):
    return start("--graphs", graphs, settings=f'cors_origins = ["{site}"]')


class Chat:
    def __init__(self, page: Page) -> None:
        self.page = page

    def press(self, name: str, text: str | None = None) -> None:
        if text:
            self.page.get_by_label("Message").fill(text)
        self.page.get_by_role("button", name=name).last.click()

    def shows(self, *messages: str, busy: bool = False) -> None:
        expect(self.page.locator("li span")).to_have_text(messages)
        expect(self.page.locator("main")).to_have_attribute("data-busy", str(busy).lower())
        expect(self.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("hook", ["classic", "sse", "websocket"])
def test_a_page_streams_reloads_pauses_resumes_edits_and_stops(browser, site, api, model, hook):
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{site}/?{urlencode({'server': api.server.url, 'hook': hook})}")
        chat = Chat(page)

        model.dictate("The ferry leaves at noon.")
        chat.press("Send", "When?")
        model.let_go(2)
        chat.shows("When?", "The ferry", busy=True)
        page.reload()
        model.let_go(1)
        chat.shows("When?", "The ferry leaves", busy=True)
        model.let_go()
        opening = ["When?", "The ferry leaves at noon."]
        chat.shows(*opening)

        model.answer_in_turn("Booked.", "It is slow.")
        chat.press("Send", "Please book it.")
        expect(page.get_by_role("status")).to_contain_text("Shall I?")
        chat.shows(*opening, "Please book it.")
        chat.press("Yes")
        chat.shows(*opening, "Please book it.", "Booked.")
        expect(page.get_by_role("status")).to_have_count(0)

        chat.press("Edit", "And the bus?")
        chat.shows(*opening, "And the bus?", "It is slow.")
        [thread] = api.search()
        assert api.texts(thread) == [*opening, "And the bus?", "It is slow."]
        if hook == "classic":  # the other hook has no branches
            chat.press("Branch 1")
            chat.shows(*opening, "Please book it.", "Booked.")
            chat.press("Branch 2")
            chat.shows(*opening, "And the bus?", "It is slow.")

        model.dictate("Walking takes days.")
        chat.press("Send", "On foot?")
        model.let_go(1)
        expect(page.locator("li span").last).to_have_text("Walking")
        chat.press("Stop")
        [run] = wait_until(
            lambda: api.call("GET", f"/threads/{thread}/runs?status=interrupted"), "the cancel"
        )
        assert run["partial_messages"][0]["content"] == "Walking "
        expect(page.locator("main")).to_have_attribute("data-busy", "false")
        assert (faults, page.get_by_role("alert").count()) == ([], 0)
