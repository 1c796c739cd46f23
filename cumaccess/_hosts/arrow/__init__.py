"""Arrow arrays, for any host that holds them. Only such an array gets this imported."""
