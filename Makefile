# Short commands for common jobs. Each installs what it lacks; the build itself is CMake's.
#
#   make                    the libraries, the command and the examples, in build/release
#   make demo [AUDIO=files] from audio to features and back, with a picture and a sound
#   make test               the C, Python and command-line tests
#   make test-peers         comparisons with torch and other packages (a download of gigabytes)
#   make test-frameworks    seqwave.mindspore and seqwave.paddle in those frameworks (gigabytes too)
#   make test-interface     the pinned interface and the manual's examples (needs all those)
#   make test-oldest        the package with the oldest torch, NumPy and others that it allows
#   make test-packaging     every package, installed outside the checkout
#   make bench [BENCH=args] the benchmarks
#   make lint               formatting, clang-tidy, ruff and mypy
#   make install [PREFIX=/usr/local]
#   make package            a .deb, an sdist and a portable wheel, in dist/
#   make clean
#
# SEQWAVE_CUDA=ON or AUTO adds the CUDA back end, which only `make install` builds unasked.
# CMAKE_ARGS is passed to CMake, and PYTHON names the interpreter.

AUDIO ?= examples/clips/*.wav
PREFIX ?= /usr/local
export SEQWAVE_CUDA ?= $(if $(filter install,$(MAKECMDGOALS)),AUTO,OFF)

build := build/release
jobs := $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
configure := cmake --preset release --log-level=WARNING -DSEQWAVE_CUDA=$(SEQWAVE_CUDA) $(CMAKE_ARGS)
compile := cmake --build $(build)

.PHONY: all demo test test-peers test-frameworks test-interface test-oldest test-packaging bench
.PHONY: lint install package clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(configure)
	$(compile)

demo:
	@scripts/install-packages build
	$(configure)
	$(compile) --target demo
	$(build)/examples/demo -o build/demo.png -w build/demo.wav $(AUDIO)

test:
	@scripts/install-packages build test python
	$(configure) -DSEQWAVE_TESTS=ON
	$(compile)
	ctest --test-dir $(build) -j $(jobs) -LE slow --output-on-failure --no-tests=error
	scripts/python-env --seqwave test
	.venv-test/bin/python -m pytest -q tests/python tests/cli

test-peers: all
	scripts/python-env --seqwave peers
	.venv-peers/bin/python -m pytest -q tests/peers tests/python/test_load.py

test-frameworks:
	@scripts/install-packages build
	scripts/python-env --seqwave mindspore paddle
	.venv-mindspore/bin/python -m pytest -q tests/frameworks/test_mindspore.py
	.venv-paddle/bin/python -m pytest -q tests/frameworks/test_paddle.py

test-interface: all
	@scripts/install-packages clang
	scripts/python-env --seqwave test peers mindspore paddle
	.venv-test/bin/python -m pytest -q tests/interface

# It builds its own wheel, so that the oldest scikit-build-core is tested too.
test-oldest: all
	scripts/python-env oldest
	.venv-oldest/bin/python -m pip install -q --no-build-isolation --no-deps --force-reinstall . \
		--config-settings=build-dir=build/oldest \
		--config-settings=cmake.define.SEQWAVE_CUDA=$(SEQWAVE_CUDA)
	.venv-oldest/bin/python -m pytest -q tests/oldest tests/python/test_cases.py \
		tests/python/test_ragged.py tests/peers/test_ray.py tests/peers/test_torch_ragged.py \
		tests/peers/test_accelerate.py tests/peers/test_from_conv1d.py tests/python/test_load.py \
		tests/peers/test_torch_tracing.py::test_one_dense_graph_serves_every_size \
		"tests/peers/test_extractors.py::test_synthetic_clips[Whisper]"

test-packaging: package
	scripts/python-env bench
	.venv-test/bin/python -m pytest -q tests/packaging

bench:
	@scripts/install-packages build python bench
	scripts/python-env --seqwave bench mindspore paddle
	$(configure) -DSEQWAVE_BENCH=ON
	$(compile)
	.venv-peers/bin/python -m bench $(BENCH)

lint:
	scripts/lint

install: all
	cmake --install $(build) --prefix "$(PREFIX)"

package: all
	@scripts/install-packages deb python
	scripts/python-env test
	rm -rf dist
	.venv-test/bin/python -m build --sdist --no-isolation --outdir dist
	scripts/make-wheel dist/*.tar.gz
	cpack --config $(build)/CPackConfig.cmake -B $(build)/deb
	mv $(build)/deb/*.deb dist

clean:
	rm -rf build dist
