from ..correspondence.mapping import Mapping, map_pairs

__all__ = ["Mapping", "map_pairs"]
