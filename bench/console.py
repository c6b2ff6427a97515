"""Opening and scrubbing a long thread and a large memory in the console, in Chromium."""

import re
import statistics

from playwright.sync_api import Browser

from bench import ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from bench.text import turn_input
from tools.browser import chromium
from tools.servers import Server, serve

CHECKPOINTS_PER_TURN = 3
FACTS_PER_ADD = 500
TWO_FRAMES_MS = 34  # at 60 a second

# Milliseconds from the navigation's start to the frame after the one that first has `selector`.
OPENED = """async (selector) => {
  while (!document.querySelector(selector) && performance.now() < 60000)
    await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now();
}"""

# Drags the slider from its end to its start, a jump at every frame. Gives the time between frames.
SCRUB = """async (frames) => {
  const slider = document.querySelector("input[type=range]");
  const move = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
  const times = [await new Promise(requestAnimationFrame)];
  for (let left = frames - 1; left >= 0; --left) {
    move.call(slider, Math.round((slider.max * left) / frames));
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def fill(server: Server, size: int) -> None:
    with ours.Client(server) as client:
        for turn in range(size // CHECKPOINTS_PER_TURN):
            # In the background, because a run that is waited for answers with the whole conversation.
            run = {"assistant_id": "echo", "input": turn_input(turn), "if_not_exists": "create"}
            client.post("/threads/long/runs", run)
        client.run("long", "echo", turn_input(size))
        for first in range(0, size, FACTS_PER_ADD):
            notes = [
                f"Note {n}: keeps the key of locker {n % 97} in drawer {n % 13}"
                for n in range(first, first + FACTS_PER_ADD)
            ]
            client.post("/v3/memories/add/", {"messages": notes, "user_id": "user-1", "infer": False})


def visit(plan: Plan, browser: Browser, url: str, content: str, size: int) -> tuple[float, float]:
    """The milliseconds to open it, and the 95th percentile of those between frames."""
    with browser.new_page(viewport={"width": 1440, "height": 900}) as page:
        page.goto(url, wait_until="commit")
        opened = page.evaluate(OPENED, content)
        moments = int(page.get_by_role("slider").get_attribute("max") or 0) + 1
        require(moments >= size, f"the slider of {url} has {moments} moments")
        frames = page.evaluate(SCRUB, plan.size(300))
        page.get_by_text(re.compile("^(Step -1|Change 1 of .*)$")).wait_for()
        return opened, statistics.quantiles(frames, n=20)[-1]


def run(plan: Plan) -> list[Row]:
    size = plan.size(10_000)
    views = [
        (f"a thread of {size:,} checkpoints", "threads/long", "[role=log] article"),
        (f"a user's {size:,} memories", "memory/user-1", "[role=option]"),
    ]
    rows = []
    with serve(plan.new_folder()) as server, chromium() as browser:
        fill(server, size)
        for name, place, content in views:
            visits = []
            for _ in range(plan.repeats):
                server.restart()
                visits.append(visit(plan, browser, f"{server.url}/#/{place}", content, size))
            opened, frames = zip(*visits, strict=True)
            note = "in a new tab, after a restart of the server."
            rows.append(Row(f"The console opens {name}, ms", opened, target=at_most(1000), note=note))
            label = f"Between frames while scrubbing {name}, 95th percentile, ms"
            rows.append(Row(label, frames, target=at_most(TWO_FRAMES_MS)))
    return rows
