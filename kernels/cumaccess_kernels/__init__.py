"""The operators and engines behind cumaccess. Nothing in this package is public API."""
