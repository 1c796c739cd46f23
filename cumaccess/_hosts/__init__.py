"""An adapter for each kind of container: labels off, a call on each column, and labels on."""
