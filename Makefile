# make run    open the window (FILE=agent.zip opens that file)
# make test   lint, types, import rules and tests
# make lint   all but the tests
# make format reformat the code
#
# Each sets up .venv first, if need be. PYTHON=python3.12 chooses the interpreter for that.

PYTHON ?= python3
WORKERS ?= 2

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
LINKS := build/links

.PHONY: run test lint format qt-libraries

run: .venv/.installed qt-libraries
	@problem=$$($(BIN)/python -c 'from shapline.gui.display import *; print(window_problem() or "")'); \
	if [ -z "$$problem" ]; then exec $(BIN)/shapline $(if $(FILE),"$(FILE)"); fi; \
	echo "$$problem" >&2; \
	echo "Extracting a rule in the terminal instead." >&2; \
	$(BIN)/shapline extract "$(or $(FILE),example:ppo-CartPole-v1)"

test: export QT_QPA_PLATFORM = offscreen
test: lint qt-libraries
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile

lint: .venv/.installed-dev $(LINKS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$(LINKS) $(BIN)/mypy -p shapline
	PYTHONPATH=$(LINKS) $(BIN)/lint-imports --no-cache --no-logo

format: .venv/.installed-dev
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

# Qt's wheels leave some libraries to the system, and a bare Debian lacks them.
qt-libraries: .venv/.installed
	@packages=$$($(BIN)/python -c 'from shapline.gui.display import *; print(*missing_packages())'); \
	if [ -n "$$packages" ] && command -v apt-get >/dev/null; then \
		echo "Installing system libraries for Qt: $$packages"; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq; \
		$$sudo apt-get install -qq --yes --no-install-recommends $$packages \
			|| echo "That failed. As root, run: apt-get install $$packages" >&2; \
	fi

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Shapline needs Python 3.11 or newer. Name one: make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# Box2D has no wheel for some platforms, and only the LunarLander example needs it.
.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[box2d]" || $(INSTALL) .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) ".[dev,box2d,cluster,keras,mujoco,onnx]"
	@touch $@

# mypy and import-linter do not follow setuptools' mapping of folders to packages.
$(LINKS):
	@mkdir -p $@/shapline
	@touch $@/shapline/__init__.py
	@for package in assets cli engine gui; do ln -s ../../../$$package $@/shapline/; done
