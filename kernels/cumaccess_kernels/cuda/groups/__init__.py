"""From keys on a device to groups: runs if they are sorted, or else numbers, or a sorted order."""
