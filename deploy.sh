#!/bin/sh
# Runs "coinledger deploy" from this clone's source. docs/deploy.md is the guide.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
GOOS='' GOARCH='' go build -C "$root" -o dist/coinledger ./cmd/coinledger
exec "$root/dist/coinledger" deploy --config "$root/coinledger.yaml" "$@"
