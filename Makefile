PYTHON ?= python3
# The reference data and scorers. Only the benchmarks and the fitting targets need them.
DATA ?= ../shared
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := shared workers services
KERNELS := $(shell find shared -name '*.pyx' -o -name '*.pxd')
MODELS := shared/rimline/models
DEMO := astronaut.png camera.png chelsea.png coffee.png rocket.jpg
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
# zsh leaves the tilde in IMAGES=~/photos as it is.
UNTILDE := untilde() { case $$1 in "~/"*) printf %s "$$HOME/$${1\#??}";; *) printf %s "$$1";; esac; }

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: help setup run test lint format lock bench bench-accuracy bench-speed bench-service \
	chaos soak reproduce completion network models

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-15s %s\n", $$1, $$2}' Makefile

setup: .venv/.built ## Make .venv with Rimline installed in it

run: setup ## Outline the photos in IMAGES=DIR, into OUTPUT=FILE; with no IMAGES, a demo
ifdef IMAGES
	@$(UNTILDE); $(BIN)/rimline run "$$(untilde "$$IMAGES")" \
		-o "$$(untilde "$${OUTPUT:-results/contours.jsonl}")"
	@echo "The contours are in $${OUTPUT:-results/contours.jsonl}"
else
	@mkdir -p results/photos
	@for name in $(DEMO); do cp .venv/lib/python*/site-packages/skimage/data/$$name results/photos; done
	$(BIN)/rimline run results/photos -o results/overlays --format overlay
	@echo "Look at the pictures in results/overlays"
endif

test: .venv/.dev ## Run the tests, which start the servers that they need
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/.dev ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

lock: ## Pin the dependencies anew (needs uv)
	uv pip compile pyproject.toml $(LOCK) --extra demo -o requirements/run.txt
	uv pip compile pyproject.toml $(LOCK) --extra dev -c requirements/run.txt -o requirements/dev.txt
LOCK := --quiet --universal --python-version 3.11 --no-header --no-annotate

bench: bench-accuracy bench-speed bench-service ## The three benchmarks below

bench-accuracy: .venv/.dev ## Errors beside U²-Netp's, the ablations, objects that touch, and large photos
	$(ONE_THREAD) $(BIN)/python -m benchmarks.accuracy $(DATA)
	$(ONE_THREAD) $(BIN)/python -m benchmarks.touching $(DATA)
	$(ONE_THREAD) $(BIN)/python -m benchmarks.large_photos $(DATA)

bench-speed: .venv/.dev ## Time and memory through every interface, beside U²-Netp
	$(ONE_THREAD) $(BIN)/python -m benchmarks.speed $(DATA)

bench-service: .venv/.dev ## Scaling over workers, and queries on 2 million contours
	$(ONE_THREAD) $(BIN)/python -m benchmarks.scaling $(DATA)
	$(ONE_THREAD) $(BIN)/python -m benchmarks.queries

chaos: .venv/.dev ## 2,000 images while every process is killed in turn
	$(ONE_THREAD) $(BIN)/python -m benchmarks.chaos $(DATA)

soak: .venv/.dev ## One batch of 100,000 images
	$(ONE_THREAD) $(BIN)/python -m benchmarks.soak

reproduce: .venv/.dev ## Estrada and Elder's figures
	$(ONE_THREAD) $(BIN)/python -m benchmarks.reproduce $(DATA)

completion: .venv/.dev ## Ren and Malik's statistics and figures, and the boundary scores
	$(ONE_THREAD) $(BIN)/python -m benchmarks.completion $(DATA)

# The MALLOC settings stop glibc from unmapping each large activation as soon as it is freed.
TORCH := MALLOC_MMAP_THRESHOLD_=4000000000 MALLOC_TRIM_THRESHOLD_=4000000000 $(ONE_THREAD) \
	.venv-train/bin/python -m
TRAIN := env $(TORCH) training.train $(DATA)/data build/network

build/network/features.npy: | .venv-train/.built
	@mkdir -p $(@D)
	$(TORCH) training.teacher $(DATA)/data $(@D)

network: setup build/network/features.npy ## Train both networks (about 8 hours; resumes). Follow it with `make models`
	$(TRAIN) masks
	$(TRAIN) teacher
	printf '%s\n' varied-1 varied-2 | xargs -P 2 -n 1 $(TRAIN)
	printf '%s\n' last-1 last-2 | xargs -P 2 -n 1 $(TRAIN)
	$(TORCH) training.instances $(DATA)/data build/network
	$(TORCH) training.seams $(DATA)/data build/network
	$(TORCH) training.export build/network $(MODELS)/network.onnx
	$(ONE_THREAD) $(BIN)/python -m training.strips $(DATA)/data build/network
	$(TORCH) training.snapper build/network $(MODELS)/snapper.onnx

FIT_OBJECTS := $(BIN)/rimline fit build/held-out/images --truth build/held-out/masks
FIT_BERKELEY := $(BIN)/rimline fit $(DATA)/data/objects/berkeley-train/images \
	--truth $(DATA)/data/objects/berkeley-train/masks
ADD := --model build/grouping.npz -o build/grouping.npz

models: setup ## Fit the shipped distributions, detectors and rankings
	$(BIN)/rimline fit $(DATA)/data/bsds/train/images --truth $(DATA)/data/bsds/train/groundTruth \
		--detectors -o $(MODELS)/boundaries.npz
	$(BIN)/python -m training.hold_out $(DATA)/data build/held-out
	$(FIT_BERKELEY) --preset paper -o build/grouping.npz
	$(FIT_BERKELEY) --preset paper --cues completion $(ADD)
	$(FIT_OBJECTS) --cues pb $(ADD)
	$(FIT_OBJECTS) --cues completion $(ADD)
	$(FIT_OBJECTS) --cues learned $(ADD)
	cp build/grouping.npz $(MODELS)/grouping.npz

.venv/.installed: requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Rimline needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps -r requirements/run.txt
	@touch $@

.venv/.built: .venv/.installed pyproject.toml setup.py $(KERNELS)
	$(PIP) --no-deps --editable .
	@$(BIN)/python -m compileall -q $(SOURCES)
	@touch $@

.venv/.dev: requirements/dev.txt | .venv/.built
	$(PIP) --no-deps -r requirements/dev.txt
	@touch $@

.venv-train/.built: requirements/train.txt
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/python -m pip install --quiet -r requirements/train.txt
	@touch $@
