"""What a billing system keeps: recorded quotes and their export."""
