#!/usr/bin/env bash
# Has Stripe's own stripe-mock check each request that coinledger sends to Stripe.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

readonly version=v0.203.0
tools="${XDG_CACHE_HOME:-$HOME/.cache}/coinledger/stripe-mock-$version"
if [[ ! -x $tools/stripe-mock ]]; then
  GOBIN=$tools go install "github.com/stripe/stripe-mock@$version"
fi
COINLEDGER_STRIPE_MOCK=$tools/stripe-mock go test -count=1 -v .
