"""What a machine-learning framework needs around a call: its gradient, and no tracing."""
