# A catalog in which things change with time. The scenario that publishes it puts economy.yaml back.
currencies:
  gold: {}
  booster: {refill: {amount: 1, every: 30m, upTo: 5}}
products:
  coins_100: {name: 30-day pass, paid: 100, entitlement: pass, lasts: 30d}
items:
  use_booster: {price: {booster: 1}, repeatable: true}
  daily: {price: 0, gives: 20, repeatable: true, requires: pass, limit: {count: 1, per: day}}
  ep12: {name: Episode 12, price: 3, until: 2099-01-01T00:00:00Z}
  ep12_wait: {price: 0, entitlement: ep12, lasts: 72h, limit: {count: 1, per: 23h, group: series}}
  ep13: {price: 3, from: 2099-01-01T00:00:00Z}
