"""The query hook: a query in, a card or none out."""
