#!/bin/sh
# Runs "coinledger deploy" from this clone's source. docs/deploy.md has the options.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOOS='' GOARCH='' go build -C "$root" -o "$work/coinledger" ./cmd/coinledger
"$work/coinledger" deploy --config "$root/coinledger.yaml" "$@"
