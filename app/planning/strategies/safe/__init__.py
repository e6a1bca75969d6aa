"""What a safe plan does differently from the descheduler, for the strategies that place pods."""
