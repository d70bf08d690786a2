# The hooks run from .venv, so they agree with `make test`.
repos:
  - repo: local
    hooks:
      - id: clean
        name: store notebooks without outputs
        entry: .venv/bin/nbstripout --keep-id
        language: system
        types: [jupyter]
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi, jupyter]
      - id: sync
        name: ssl_book/ matches nbs/
        entry: .venv/bin/python -m tools.export --check
        language: system
        files: ^(nbs|ssl_book)/
        pass_filenames: false
