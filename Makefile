# uv finds or downloads the Python of .python-version, and keeps .venv equal to uv.lock.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.uv/bin/uv)
UV_RUN := $(UV) run --quiet

.PHONY: run test lint docs bench

run: | $(UV)
	$(UV_RUN) nedviewer $(FILE)

test: | $(UV)
	@$(UV_RUN) --extra dev python -m nedviewer.support.system_libraries
	$(UV_RUN) --extra dev pytest --numprocesses auto $(ARGS)

lint: | $(UV)
	$(UV_RUN) --extra dev ruff check
	$(UV_RUN) --extra dev ruff format --check
	$(UV_RUN) --extra dev mypy
	$(UV_RUN) --extra dev lint-imports

docs: | $(UV)
	$(UV_RUN) python tools/generate_api_reference.py

bench: | $(UV)
	$(UV_RUN) --extra dev --extra peers python -m benchmarks.$(or $(NAME),neighbours) $(ARGS)

# --target works with an externally managed Python. A Python without pip may still have venv, which installs it.
.uv/bin/uv:
	$(PYTHON) -m pip install --quiet --target .uv uv \
	|| { $(PYTHON) -m venv .uv && .uv/bin/python -m pip install --quiet uv; } \
	|| { echo "Install uv (https://docs.astral.sh/uv/) or pip (sudo apt-get install python3-pip), then retry." >&2; exit 1; }
