PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CUDA := $(shell nvidia-smi >/dev/null 2>&1 && echo '[cuda]')
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-slow test-jax test-torch test-wheel fuzz lint docs

demo: $(VENV)/installed
	$(BIN)/archspec build specs/minigooglenet.yaml
	$(BIN)/archspec diagram specs/minigooglenet.yaml
	$(BIN)/archspec train lab_maxpool --data synthetic --epochs 2 --out build/demo --force

test: $(VENV)/installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest --quiet -m slow

# The tests that compute, on another backend and without TensorFlow.
test-jax test-torch: test-%: $(VENV)-%/installed
	KERAS_BACKEND=$* $(VENV)-$*/bin/pytest --quiet --numprocesses 2 --dist loadfile \
		tests/test_step.py tests/test_kernels.py tests/test_augmentation.py tests/test_recipes.py \
		tests/test_training.py tests/test_resume.py tests/test_distributed.py

test-wheel: $(VENV)/installed-dev
	$(BIN)/pytest --quiet -m wheel

fuzz: $(VENV)/installed-dev
	$(BIN)/python $(INSTALL) atheris
	$(BIN)/python tests/fuzz.py expressions 150000
	$(BIN)/python tests/fuzz.py specs 100000
	$(BIN)/python tests/fuzz.py mutants 30000

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python docs/generate.py

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) --editable '.$(CUDA)'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	touch $@

.PRECIOUS: $(VENV)-%/installed
$(VENV)-%/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(PYTHON) -c "import tomllib; \
		print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
		| grep -v '^tensorflow' > $(@D)/requirements.txt
	$(@D)/bin/python $(INSTALL) --requirement $(@D)/requirements.txt $* hypothesis pytest-xdist
	$(@D)/bin/python $(INSTALL) --no-deps --editable .
	touch $@
