"""The one reader of tables, on pyarrow. Importing that is slow, so import these modules late."""
