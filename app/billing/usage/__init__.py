"""What really ran: sightings of pods, and the facts that they add up to."""
