-- Where each currency came from and went each day. A transfer only moves coins between players.
WITH changes AS (
  SELECT
    day, type, currency,
    COALESCE(JSON_VALUE(data, '$.productId'), JSON_VALUE(data, '$.items[0].itemId'), JSON_VALUE(data, '$.reason')) AS what,
    CAST(JSON_VALUE(data['changes'][currency], '$.paid') AS NUMERIC) AS paid,
    CAST(JSON_VALUE(data['changes'][currency], '$.free') AS NUMERIC) AS free
  FROM `@DATASET@.coin_events`
  CROSS JOIN UNNEST(JSON_KEYS(data['changes'], 1)) AS currency
  WHERE type != 'transfer' AND uid != 'erased:'
)
SELECT
  day, currency, type, what,
  COUNT(*) AS operations,
  SUM(GREATEST(paid + free, 0)) AS sources,
  SUM(GREATEST(-paid - free, 0)) AS sinks,
  SUM(paid) AS paid_change,
  SUM(free) AS free_change
FROM changes
WHERE paid != 0 OR free != 0
GROUP BY 1, 2, 3, 4
