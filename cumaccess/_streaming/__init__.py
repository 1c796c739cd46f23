"""Run a job of host data on a GPU, one slab after another, while their neighbours travel."""
