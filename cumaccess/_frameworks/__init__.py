"""Calls as operations of PyTorch and of JAX, with their shapes, batching rules and gradients.

`recording` turns a call into a `Node` on a framework's arrays, and the framework's `Library` binds
that. A `Tape` takes the way back.
"""
