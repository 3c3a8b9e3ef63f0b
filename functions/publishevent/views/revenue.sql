-- What buyers paid and got back each day, before the stores' fees, in their own currencies.
WITH payments AS (
  SELECT
    day, time, type,
    JSON_VALUE(data, '$.receiptId') AS receipt_id,
    JSON_VALUE(data, '$.store') AS store,
    JSON_VALUE(data, '$.productId') AS product_id,
    JSON_VALUE(data, '$.country') AS country,
    JSON_VALUE(data, '$.price.currency') AS currency,
    CAST(JSON_VALUE(data, '$.price.amount') AS NUMERIC) AS price,
    CAST(JSON_VALUE(data, '$.share') AS NUMERIC) AS share
  FROM `@DATASET@.coin_events`
  WHERE JSON_VALUE(data, '$.test') = 'false' AND JSON_VALUE(data, '$.source') = 'sale'
),
-- Google Play tells some prices only after the purchase.
prices AS (
  SELECT receipt_id, currency, price
  FROM payments
  WHERE price IS NOT NULL
  QUALIFY ROW_NUMBER() OVER (PARTITION BY receipt_id ORDER BY time DESC) = 1
)
SELECT
  p.day, p.store, p.product_id, p.country,
  COALESCE(p.currency, late.currency) AS currency,
  COUNTIF(p.type = 'purchase') AS purchases,
  COUNTIF(p.type = 'refund') AS refunds,
  SUM(IF(p.type = 'purchase', p.share, 0) * COALESCE(p.price, late.price)) AS sold,
  SUM(IF(p.type = 'purchase', 0, -p.share) * COALESCE(p.price, late.price)) AS refunded,
  SUM(p.share * COALESCE(p.price, late.price)) AS revenue
FROM payments AS p
LEFT JOIN prices AS late ON late.receipt_id = p.receipt_id
WHERE p.type != 'price'
GROUP BY 1, 2, 3, 4, 5
