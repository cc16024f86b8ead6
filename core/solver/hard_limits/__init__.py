"""A robot's solve goes on in its joints' own values, where ranges, speeds, the floor and collisions are hard limits."""
