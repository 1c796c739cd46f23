"""Persistent blocks and bulk copies, for long dense rows on GPUs that have those copies."""
