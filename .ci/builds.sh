# shellcheck shell=bash disable=SC2154
# The environments that .ci/run tests in. It sets $root, $scratch and $python.

install_system_packages() {
  dpkg -s "$@" > /dev/null 2>&1 && return
  local as_root
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root apt-get install -qq -y --no-install-recommends "$@" > /dev/null
}

# new_environment PYTHON NAME REQUIREMENTS...
new_environment() {
  "$1" -m venv "$scratch/$2"
  "$scratch/$2/bin/pip" install -q pytest pytest-xdist pandas "${@:3}"
  (cd "$scratch" && "$2/bin/python" -m skbmm.demo)
}

build_newest() {
  local free=${FREE_THREADED_PYTHON:-$scratch/free/bin/python}
  if [ -z "${FREE_THREADED_PYTHON:-}" ]; then
    micromamba create -qy -p "$scratch/free" -c conda-forge python-freethreading=3.14
  fi
  # On any other Python, the test that the GIL stays off would be skipped.
  "$free" -c "import sys; assert not sys._is_gil_enabled()"
  # safetensors has no wheel for it, so the audio extra is installed only in part.
  # Python's own flags may be ones that only GCC knows.
  CC=clang LDSHARED="clang -shared" CFLAGS="-fno-strict-overflow -DNDEBUG" \
    new_environment "$free" newest "skbmm[plot] @ git+file://$root" av soundfile tqdm
  "$scratch/newest/bin/skbmm" --version
  readelf -p .comment "$scratch"/newest/lib/*/site-packages/skbmm/_hmm/kernels/portable.*.so |
    grep clang
}

build_checked() {
  # From a copy, since the checkout is being built and linted meanwhile.
  mkdir "$scratch/source"
  git ls-files -zco --exclude-standard | xargs -0 cp --parents -t "$scratch/source"
  "$python" -m venv "$scratch/builder"
  cd "$scratch"
  builder/bin/pip install -q build
  builder/bin/python -m build --sdist --outdir dist source > sdist.log 2>&1 ||
    { cat sdist.log; return 1; }
  SKBMM_CHECKED=1 builder/bin/pip install -q --no-deps --no-cache-dir \
    --target checked dist/*.tar.gz
}
