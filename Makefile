# Paths are relative, so that the checkout's own path may have spaces in it.
PYTHON ?= python3
RUN := .venv/bin/python -m
READY := .venv/ready

.PHONY: book test lint lab course check-site benchmarks clean

book: $(READY)  ## execute the chapters and build the site in _build/html
	.venv/bin/jupyter-book build . -W -n --keep-going

test: $(READY)
	OMP_NUM_THREADS=1 $(RUN) pytest -n 2

lint: course  ## ruff on all code, the chapters' included, and mypy on the source
	$(RUN) ruff check . _build/course/teacher/*.ipynb
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: $(READY)  ## open the chapters as notebooks
	mkdir -p .venv/share/jupyter/lab/settings
	cp binder/overrides.json .venv/share/jupyter/lab/settings/
	$(RUN) jupyterlab book

course: $(READY)  ## write student and teacher notebooks to _build/course
	$(RUN) tools.notebooks _build/course

check-site: book  ## open every page in Chromium, which must be installed
	$(RUN) tools.check_site _build/html

benchmarks: $(READY) .venv-peers/ready  ## time the package beside its peers
	$(RUN) benchmarks.speed .venv-peers/bin/python

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet -r requirements.txt
	touch $@

.venv-peers/ready: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@
