"""Size and price pods. A quote passes through manifest/, sizing/, rating.py and quote/."""
