#!/usr/bin/env bash
# Runs the deployment's slow tests, which "go test ./..." leaves out. Arguments are passed to the tests, as in -test.run=Name.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
COINLEDGER_FIREBASE=$(../../../.ci/install-firebase.sh)
export COINLEDGER_FIREBASE
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go test -tags deploy -c -o "$work/tests" .

# gcloud and the Firebase CLI phone home, so the tests get a network of their own, with only loopback.
isolation=(--net)
((EUID == 0)) || isolation+=(--map-root-user)
env -u FIRESTORE_EMULATOR_HOST GOPROXY=off unshare "${isolation[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
  "$work/tests" -test.timeout=20m -test.run='^TestSlow' "$@"
