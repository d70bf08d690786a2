"""Build one page alone, list its faults, and photograph it in Chromium."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page

from tools import browser, pages
from tools.build import build

_SHOT_HEIGHT = 1800


def _photograph(page: Page, stem: Path) -> int:
    """Save the page from top to bottom, in pieces short enough to read."""
    width, height = page.evaluate("[innerWidth, document.body.scrollHeight]")
    tops = range(0, height, _SHOT_HEIGHT)
    for number, top in enumerate(tops, start=1):
        page.screenshot(
            path=f"{stem}-{number}.png",
            full_page=True,
            clip={"x": 0, "y": top, "width": width, "height": _SHOT_HEIGHT},
        )
    return len(tops)


def preview(name: str) -> list[str]:
    """Build the page `name` and return its faults, but for links to other pages."""
    folder = pages.BUILD / "preview" / name
    shutil.rmtree(folder, ignore_errors=True)
    built = build(folder, [name])
    print(f"Open {(built / f'{name}.html').as_uri()}")
    faults = set()
    views: dict[str, browser.Theme] = {"desktop": "light", "phone": "dark"}
    with browser.chromium() as chromium, browser.serve(chromium, built) as site:
        for screen, theme in views.items():
            with site.visit(f"{name}.html", screen) as visit:
                faults.update(browser.code_on_first_screen(visit))
                faults.update(site.faults(visit))
                browser.use_theme(visit.page, theme)
                count = _photograph(visit.page, folder / screen)
            print(f"Pictures: {folder / screen}-1.png to -{count}.png ({theme} theme)")
    return sorted(fault for fault in faults if not fault.startswith("dead link"))


if __name__ == "__main__":
    found = preview(pages.find_page("".join(sys.argv[1:2])))
    print("\n".join(found) or "No faults")
    sys.exit(bool(found))
