# Shared by the scripts: finds the modules and installs missing programs.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/iplock-tools"
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH:/usr/sbin"

modules() {
  find . -name go.mod -not -path './dist/*' -exec dirname {} \; | sort
}

# from_debian PROGRAM:PACKAGE...
from_debian() {
  local pair missing=() as_root=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} -eq 0 ] && return
  if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager and run this again: ${missing[*]}" >&2
    exit 1
  fi
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# from_conda NAME PROGRAM SPEC puts PROGRAM of the conda-forge package SPEC on the PATH as NAME.
from_conda() {
  command -v "$1" >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or put $2 ($3) on the PATH as $1, and run this again." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$3" >&2
  ln -sf "$tools/$1/bin/$2" "$tools/bin/$1"
}
