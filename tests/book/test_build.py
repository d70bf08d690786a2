"""Run the real tools on a book of one page."""

import pytest

from tools import browser, export


def test_outputs_are_reused_until_the_package_or_the_code_changes(book):
    runs = book.root / "runs"
    count = f"with open({str(runs)!r}, 'a') as file: file.write('x')"
    show = "#| export\nimport ssl_book\nprint(ssl_book.WORD.upper())"
    book.write("index", "# Front", count, show)
    assert book.run("tools.outputs", "index").returncode == 0

    book.write("index", "# Reworded", count, show)
    html = book.build()
    assert runs.read_text() == "x"
    assert "BEFORE" in html and "Reworded" in html
    assert "#|" not in html and "colab" not in html

    (book.root / "ssl_book/__init__.py").write_text("WORD = 'after'\n")
    assert "AFTER" in book.build()

    book.write("index", "# Reworded", count, show.replace("upper", "title"))
    assert "After" in book.build()
    assert runs.read_text() == "xxx"


@pytest.mark.parametrize(
    ("text", "code", "reason"),
    [
        ("# Front", "1 / 0", "ZeroDivisionError"),
        ("# Front", "import warnings; warnings.warn('careful')", "careful"),
        ("# Front\n\n[On](index.ipynb#nowhere)", "1", "nowhere"),
        (
            "# Front\n\n<details><summary>Solution</summary>\n\n"
            "```python\nassert x == 2, f'x is {x}'\n```\n\n</details>",
            "x = 1",
            "x is 1",
        ),
    ],
    ids=["error", "warning", "dead link", "wrong solution"],
)
def test_a_bad_page_fails_the_build(book, text, code, reason):
    book.write("index", text, code)
    done = book.run("tools.build")
    assert done.returncode == 1
    assert reason in done.stdout


def test_the_sync_check_sees_edited_missing_and_stale_modules(book):
    package = book.root / "ssl_book"
    (package / "recorded").mkdir()
    (package / "recorded/run.json").write_text("{}")
    for name in ("edited", "missing", "stale"):
        book.write(name, "# Title", f"#| default_exp {name}", "#| export\nx = 1")
    export.export(book.root)
    assert export.differences(book.root) == {}

    (package / "edited.py").write_text("x = 2\n")
    (package / "missing.py").unlink()
    (book.root / "nbs/stale.ipynb").unlink()
    done = book.run("tools.export", "--check")
    assert done.returncode == 1
    assert all(f"{name}.py" in done.stdout for name in ("edited", "missing", "stale"))

    export.export(book.root)
    assert "x = 1" in (package / "edited.py").read_text()
    assert (package / "missing.py").exists() and not (package / "stale.py").exists()
    assert (package / "recorded/run.json").exists()
    assert "before" in (package / "__init__.py").read_text()


def test_a_missing_browser_is_explained(monkeypatch, tmp_path):
    monkeypatch.delenv("CHROMIUM", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="Install Chromium"):
        browser.find_chromium()
