"""A month of charges for one account: drafted, closed, corrected and exported."""
