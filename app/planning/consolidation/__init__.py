"""Consolidation: choose the nodes whose removal saves the most, and bound what any plan could save."""
