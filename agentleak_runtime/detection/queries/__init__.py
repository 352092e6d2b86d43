"""Names the columns of rows that have no headings, from the query that asked for them."""
