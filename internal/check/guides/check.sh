#!/usr/bin/env bash
# Follows docs/tutorial.md, docs/staging.md and docs/emulators.md, or the pages that the arguments name, each in an
# empty folder. Needs Go, npm, curl, jq and ip. COINLEDGER may name a binary that is already built.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
root=$(cd ../../.. && pwd)
(($#)) || set -- tutorial.md staging.md emulators.md

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"
go build -o "$work/follow" .

# The pages' own installation steps need a network, so the same things are installed here.
if [[ -n ${COINLEDGER:-} ]]; then
  cp "$COINLEDGER" "$work/bin/coinledger"
else
  go build -C "$root" -o "$work/bin" ./cmd/coinledger
fi
ln -s "$("$root/.ci/install-firebase.sh")" "$work/bin/firebase"
if [[ ! _node/node_modules/.package-lock.json -nt _node/package-lock.json ]]; then
  (cd _node && npm ci --ignore-scripts --no-audit --no-fund)
fi
npm pack "$root/clients/js" --loglevel=warn --pack-destination "$work"
client=_node/node_modules/@coinledger/client
rm -rf "$client"
mkdir -p "$client"
tar -xzf "$work"/*.tgz -C "$client" --strip-components=1
ln -s "$PWD/_node/node_modules" "$work/node_modules"

# In new namespaces the pages' ports are free, nothing can phone home, and nothing is left running.
isolation=(--net --pid --fork --kill-child --mount-proc)
((EUID == 0)) || isolation+=(--map-root-user)
for page; do
  cd "$(mktemp -d -p "$work")"
  env -u FIRESTORE_EMULATOR_HOST -u FIREBASE_AUTH_EMULATOR_HOST PATH="$work/bin:$PATH" \
    HOME="$work" XDG_CONFIG_HOME="$work" TMPDIR="$work" \
    CI=true METADATA_SERVER_DETECTION=none NO_UPDATE_NOTIFIER=1 FUNCTIONS_DISCOVERY_TIMEOUT=120 \
    unshare "${isolation[@]}" sh -c 'ip link set lo up && "$@"' sh "$work/follow" "$root/docs/$page"
done
