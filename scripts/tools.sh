# Shared by the scripts: finds the modules and installs missing programs.
# What cannot be installed is reported and left out; the caller decides whether that is a failure.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/iplock-tools"
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH:/usr/sbin"

modules() {
  find . -name go.mod -not -path './dist/*' -not -path '*/node_modules/*' -exec dirname {} \; | sort
}

# from_debian PROGRAM:PACKAGE... installs each package whose program, or absolute path, is missing.
from_debian() {
  local pair missing=() as_root=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || [ -e "${pair%%:*}" ] || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} -eq 0 ] && return
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" scripts/install-debian "${missing[@]}" >&2; then
    echo "These Debian packages could not be installed: ${missing[*]}" >&2
  fi
}

# from_conda NAME PROGRAM SPEC puts PROGRAM of the conda-forge package SPEC on the PATH as NAME.
from_conda() {
  command -v "$1" >/dev/null && return
  if command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$3" >&2; then
    ln -sf "$tools/$1/bin/$2" "$tools/bin/$1"
  else
    echo "$3 could not be installed: install micromamba, or put its $2 on the PATH as $1." >&2
  fi
}

# from_pypi PROGRAM SPEC puts PROGRAM of the PyPI package SPEC on the PATH.
from_pypi() {
  command -v "$1" >/dev/null && return
  if python3 -m venv "$tools/$1" && "$tools/$1/bin/pip" install --quiet "$2" >&2; then
    ln -sf "$tools/$1/bin/$1" "$tools/bin/$1"
  else
    echo "$2 could not be installed: put its $1 on the PATH." >&2
  fi
}

# from_npm NAME SPEC makes NAME a command that runs the module on its standard input, where that can import SPEC.
from_npm() {
  command -v "$1" >/dev/null && return
  if npm install --silent --no-audit --no-fund --prefix "$tools/$1" "$2" >&2; then
    printf '#!/bin/sh\ncd "%s" && exec node --input-type=module\n' "$tools/$1" >"$tools/bin/$1"
    chmod +x "$tools/bin/$1"
  else
    echo "$2 could not be installed." >&2
  fi
}
