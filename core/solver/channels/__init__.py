"""From the poses of joints to the channels that are keyed."""
