from fasttree.cluster.configuration import ClusterConfiguration as Venue
from fasttree.cluster.configuration import refuse_inexact

__all__ = ["Venue", "refuse_inexact"]
