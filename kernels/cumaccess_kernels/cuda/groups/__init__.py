"""Groups: a stable sort of the positions by their keys makes each group a scan's segment."""
