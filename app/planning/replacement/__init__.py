"""What an evicted pod comes back as: what its controller would create, and the API server would admit."""
