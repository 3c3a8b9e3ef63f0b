currencies:
  gold: {}
  candy: {endsAt: 2026-12-15T00:00:00Z}
products:
  coins_100: {paid: 100}
  coins_500: {paid: 500, bonus: 50}
  monthly_pass: {kind: subscription, paid: 300, trial: 20, entitlement: pass}
  gold_pass: {kind: subscription, paid: 900, entitlement: gold}
  royal_pass: {kind: subscription, paid: 2000, entitlement: royal}
  remove_ads: {kind: permanent, entitlement: no_ads}
  starter: {kind: permanent, paid: 70, entitlement: badge}
  chest: {paid: 200, firstBonus: 100}
  bundle: {paid: 300, bonus: {gold: 5000, candy: 40}}
items:
  theme_noir: {price: 100}
  story_manor: {price: 280}
  hint: {price: 10, repeatable: true}
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true, limit: {count: 3, per: ever}}
  daily: {price: 0, gives: 5, repeatable: true, limit: {count: 1, per: day}}
  castle: {price: {coins: 10, gold: 400}, repeatable: true}
