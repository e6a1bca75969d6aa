"""The admission webhook, which makes a cluster honour the quote. Plain Python, with no database."""
