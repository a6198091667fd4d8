# Paths are relative, so that the checkout's own path may have spaces in it.
PYTHON ?= python3
RUN := .venv/bin/python -m
READY := .venv/ready

.PHONY: book test test-oldest test-newest lint lab notebooks course pdf hand-out marks check-site benchmarks clean

book: $(READY)  ## execute the chapters and build the site in _build/html
	.venv/bin/jupyter-book build . -W -n --keep-going

test: $(READY)
	OMP_NUM_THREADS=1 $(RUN) pytest -n 2 --dist worksteal

# The package's tests at the lower bounds of pyproject.toml, or at the newest versions of all.
test-oldest: BOUND := ==
test-newest: BOUND := >=
test-oldest test-newest:
	$(PYTHON) -m venv --clear .venv-$@
	sed -n '/^dependencies/,/^]/p; /^formats/p' pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' \
		| sed 's/>=/$(BOUND)/' > .venv-$@/versions.txt
	.venv-$@/bin/python -m pip install --quiet -r .venv-$@/versions.txt -e . \
		pytest pytest-xdist hypothesis hdf5storage openpyxl seaborn tifffile
	OMP_NUM_THREADS=1 .venv-$@/bin/python -m pytest -n 2 --ignore tests/tools \
		--ignore tests/training --ignore tests/utils/test_parallel.py

# A student's notebook has no solutions, so it is checked for names that only a solution defines.
lint: notebooks  ## ruff on all code, the chapters' included, and mypy on the source
	$(RUN) ruff check . _build/course/teacher/*.ipynb
	$(RUN) ruff check --select F821 _build/course/student/*.ipynb
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: $(READY)  ## open the chapters as notebooks
	mkdir -p .venv/share/jupyter/lab/settings
	cp binder/overrides.json .venv/share/jupyter/lab/settings/
	$(RUN) jupyterlab book

notebooks: $(READY)  ## write student and teacher notebooks to _build/course
	rm -rf _build/course/student _build/course/teacher
	$(RUN) tools.notebooks _build/course

course: notebooks book  ## the notebooks, and slides; needs Chromium
	rm -rf _build/course/slides
	$(RUN) tools.course.slides _build/html _build/course/slides

pdf: book  ## print the whole book to _build/book.pdf; needs Chromium
	$(RUN) tools.pdf _build/html _build/book.pdf

hand-out: $(READY)  ## make hand-out CLASS=folder WORK=bead
	$(RUN) tools.course.assignments hand-out "$(CLASS)" "$(WORK)"

marks: $(READY)  ## make marks CLASS=folder WORK=bead [CELL_SECONDS=60]
	$(RUN) tools.course.assignments mark "$(CLASS)" "$(WORK)" $(CELL_SECONDS:%=--seconds %)

check-site: book  ## read, click, print and search the site; needs Chromium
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
