"""What a user does on the page."""

import base64
from pathlib import Path

from playwright.sync_api import expect

MARKUP = "<b id=planted>x</b>"

_TRANSFER = """files => {
    const transfer = new DataTransfer();
    for (const [name, data] of Object.entries(files))
        transfer.items.add(new File([Uint8Array.from(atob(data), (each) => each.charCodeAt(0))], name));
    return transfer;
}"""


def drop(page, selector, files):
    """Drop files, given as bytes by name."""
    encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
    page.dispatch_event(selector, "drop", {"dataTransfer": page.evaluate_handle(_TRANSFER, encoded)})


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return Path(started.value.path()).read_bytes()


def load_example(page, view):
    page.click(f"#{view}-example")
    expect(page.locator(f"#{view}-result .figure").first).to_be_visible()


def hold(page, pattern):
    """Keep matching requests waiting. Returns the list that they gather in."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def wait_for_requests(page, held, count):
    for _ in range(1500):
        if len(held) >= count:
            return
        page.wait_for_timeout(20)  # unlike time.sleep, this lets Playwright deliver events
    raise AssertionError(f"Only {len(held)} of {count} requests came")
