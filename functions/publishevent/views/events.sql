-- One row for each event, however often it was delivered.
SELECT
  JSON_VALUE(data, '$.id') AS id,
  JSON_VALUE(data, '$.type') AS type,
  JSON_VALUE(data, '$.uid') AS uid,
  TIMESTAMP(JSON_VALUE(data, '$.time')) AS time,
  DATE(TIMESTAMP(JSON_VALUE(data, '$.time')), '@ZONE@') AS day,
  data
FROM `@DATASET@.coin_messages`
WHERE TRUE
QUALIFY ROW_NUMBER() OVER (PARTITION BY JSON_VALUE(data, '$.id') ORDER BY publish_time) = 1
