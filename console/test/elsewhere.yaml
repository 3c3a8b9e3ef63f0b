# A studio that has moved in from another backend, and also sells outside the app stores.
project: demo-coinledger
accountNamespace: 6f1c2a0e-8b7d-4c3a-9e55-0d2b7a4c1f90
creditFrom: 2026-01-01T00:00:00Z
googlePlay:
  packageNames: [com.example.sleuth]
stripe:
  successUrl: https://shop.example/thanks
  cancelUrl: https://shop.example/
externalStores: [one_store]
products:
  coins_100: {paid: 100}
  web_500: {paid: 500, bonus: 100, stripePrice: price_1Example}
limits:
  requestsPerMinute: 10000
