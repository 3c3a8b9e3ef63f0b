project: demo-coinledger
accountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90
googlePlay:
  packageNames: [com.example.sleuth]
appStore:
  issuerId: 00000000-0000-0000-0000-000000000000
  keyId: ABC123DEFG
  apps:
    - {bundleId: com.example.sleuth, appAppleId: 1234567890}
currencies:
  gold: {}
  booster: {}
products:
  coins_100: {paid: 100}
  coins_500: {paid: 500, bonus: 50}
  monthly_pass: {kind: subscription, paid: 300, entitlement: pass}
  remove_ads: {kind: permanent, entitlement: no_ads}
timeZone: Asia/Tokyo
items:
  story_manor: {price: 280}
  gold_pack: {price: 50, gives: {gold: 1000}, repeatable: true}
  hint: {price: 10, repeatable: true}
limits:
  requestsPerMinute: 10000
