"""Put together the brief that a step's agent reads."""
