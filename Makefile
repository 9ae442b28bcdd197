PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
INSTALL := $(BIN)/python $(PIP_INSTALL)
# Their newest versions have no wheel for older Macs, where pip has to choose.
NOT_ON_EVERY_MAC := onnxruntime|cryptography

.PHONY: demo test quick lint clients firefox faults cluster variants pure-faust newest-python bench reference constraints

demo: .venv/installed  ## Stream the sample through a throw-away stack
	@$(BIN)/rumen demo

test: lint  ## Every check that CI runs
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile --no-loadscope-reorder

quick: lint  ## The lint, and every test that needs no Kafka
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal -m "not kafka"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

clients: .venv/installed-dev .venv-clients/installed  ## Through the clients of mem0, LangGraph, LangChain, LlamaIndex and Agno
	$(BIN)/pytest -q tests/clients

firefox: .venv/installed-dev  ## The page's main flows in Firefox
	@# Later versions of Playwright send a command that Firefox ESR 153 does not know.
	@test -d .venv/firefox || $(BIN)/python -m pip install --quiet --target .venv/firefox playwright==1.58.0
	PYTHONPATH=.venv/firefox BROWSER_UNDER_TEST=firefox $(BIN)/pytest -q tests/page/test_page.py \
		-k "agree or decisions or browsed or spaces_token"

faults: .venv/installed-dev  ## A long seeded schedule of faults; SEED=N for another
	$(BIN)/python -m tests.faults --seed $(or $(SEED),1) --faults 30

cluster: .venv/installed-dev  ## Faults on three brokers with ACLs, and on a Postgres with a standby
	$(BIN)/pytest -q -s tests/cluster

# From a change to an insight on the real stream, and a spread of the SQL.
STREAM := tests/stream/test_main_path.py tests/stream/test_feeds.py tests/stream/test_doctrine_window.py
PIPELINE := $(STREAM) tests/insights/test_relate.py tests/features/test_graph.py tests/features/test_events.py \
	tests/ops/test_forget_space.py tests/source/test_mapped_rows.py tests/search/test_search.py
NEWEST_PYTHON ?= python3.14

variants: postgres-15 postgres-17 newest-python pure-faust  ## The pipeline's tests on what `make test` does not use

postgres-%: .venv/installed-dev  ## Before 17, PGVECTOR_SOURCE=DIR names a clone of pgvector to compile
	$(BIN)/python -m tests.other_postgres $* -q $(PIPELINE)

newest-python: .venv-newest/installed
	.venv-newest/bin/pytest -q $(PIPELINE)

pure-faust: .venv/installed-dev  ## As on Linux on Arm, for which Faust has no wheel
	NO_CYTHON=1 $(BIN)/pytest -q $(STREAM) tests/stream/test_once_and_capped.py

bench: .venv/installed-dev  ## DATA=DIR names the data sets; ONLY="NAME ..." picks benchmarks
	$(BIN)/python -m benchmarks $(ONLY)

reference: .venv/installed-dev  ## Rewrite the generated pages
	$(BIN)/python docs/reference/generate.py

constraints: .venv/installed-dev  ## Pin what is installed now
	$(BIN)/python -m pip freeze --exclude-editable | sed -E '/^($(NOT_ON_EVERY_MAC))==/s/$$/; sys_platform != "darwin"/' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Rumen needs Python 3.11 to 3.14. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Rumen into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Rumen and its test tools into .venv"
	@$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed

.venv-newest/installed: pyproject.toml constraints.txt
	$(NEWEST_PYTHON) -m venv .venv-newest
	@.venv-newest/bin/python $(PIP_INSTALL) --editable '.[dev]'
	@touch $@

# Apart from .venv, since these libraries hold the Python package pgvector at an older version.
.venv-clients/installed: tests/clients/requirements.txt tests/clients/constraints.txt
	$(PYTHON) -m venv .venv-clients
	@.venv-clients/bin/python -m pip install --quiet --disable-pip-version-check \
		--requirement tests/clients/requirements.txt --constraint tests/clients/constraints.txt
	@touch $@
