"""What would happen if nodes were drained, lost or added, or pods evicted or added."""
