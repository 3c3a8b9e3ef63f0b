#!/usr/bin/env bash
# Builds the last release's command, and tests that its functions and today's
# can serve side by side. Arguments are passed to go test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly release=94c30df

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "This check needs git, and a clone that has commit $release. Run 'git fetch --unshallow'." >&2
  exit 1
fi

build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
git archive "$release" | tar -x -C "$build"
go build -C "$build" -buildvcs=false -o coinledger ./cmd/coinledger
COINLEDGER_RELEASED=$build/coinledger go test -count=1 -run '^TestSideBySide' ./internal/e2e "$@"
