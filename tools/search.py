"""Make a statement's number, such as C.15 or 3.1, one word for the site's search."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish


class _EnglishWithNumbers(SearchEnglish):
    # Sphinx would split "C.15" at the dot and then ignore "15". The index is split
    # in Python and the query in JavaScript, so the two patterns must agree.
    js_splitter_code = r"""
var splitQuery = (query) => query.match(/[\p{L}\p{N}_]+(?:\.\d+)*/gu) ?? [];
"""

    def split(self, input: str) -> list[str]:
        return re.findall(r"\w+(?:\.\d+)*", input)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_search_language(_EnglishWithNumbers)
    return {"parallel_read_safe": True}
