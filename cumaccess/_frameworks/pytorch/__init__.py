"""The operation `torch.ops.cumaccess.call`, and the ways around it for plain tensors."""
