"""Which of the proposed evictions go ahead, and in which wave."""
