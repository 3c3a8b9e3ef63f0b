#!/usr/bin/env bash
# Runs a command against a new sandbox, whose URL is in COINLEDGER_SANDBOX.
# COINLEDGER_BIN may name a coinledger that is already built.
set -euo pipefail

work=$(mktemp -d)
pid=
trap '[[ -z $pid ]] || kill "$pid" || true; rm -rf "$work"' EXIT

bin=${COINLEDGER_BIN:-$work/coinledger}
[[ -n ${COINLEDGER_BIN:-} ]] || go build -C "$(dirname "${BASH_SOURCE[0]}")/.." -o "$bin" ./cmd/coinledger

# The example's settings, with events and the web stores on.
sed 's/coins_100: {/&stripePrice: price_100, /' "$(dirname "${BASH_SOURCE[0]}")/../coinledger.yaml" - >"$work/coinledger.yaml" <<'EOF'
events: {}
stripe: {successUrl: "https://shop.test/thanks", cancelUrl: "https://shop.test/"}
externalStores: [xsolla]
EOF
touch "$work/log"
env -u FIRESTORE_EMULATOR_HOST -u FIREBASE_AUTH_EMULATOR_HOST -u PUBSUB_EMULATOR_HOST \
  "$bin" sandbox --config "$work/coinledger.yaml" --listen 127.0.0.1:0 >>"$work/log" 2>&1 &
pid=$!

for _ in {1..300}; do
  if url=$(grep -m1 -oE 'http://127\.0\.0\.1:[0-9]+' "$work/log"); then
    COINLEDGER_SANDBOX=$url "$@"
    exit
  fi
  sleep 0.1
done
echo "The sandbox did not start:" >&2
cat "$work/log" >&2
exit 1
