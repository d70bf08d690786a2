from importlib.util import find_spec

# The package's own tests also run where the book's tools are not installed.
if find_spec("nbval") and find_spec("jupyter_book"):
    pytest_plugins = ["tools.nbval_plugin"]
else:
    collect_ignore = ["tests/book"]
