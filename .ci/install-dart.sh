#!/usr/bin/env bash
# Installs the Dart SDK into the user's cache, and prints the folder to put on PATH.
set -euo pipefail

readonly version=3.12.1
sdk="${XDG_CACHE_HOME:-$HOME/.cache}/coinledger/dart-$version"
if [[ ! -x $sdk/bin/dart ]]; then
  micromamba create --quiet --yes --prefix "$sdk" --channel conda-forge "dart-sdk=$version" >&2
fi
# The package leaves out the SDK's version file, which the analyzer reads.
[[ -f $sdk/version ]] || echo "$version" >"$sdk/version"
echo "$sdk/bin"
