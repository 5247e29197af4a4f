"""A former name, until nothing imports it."""

from fasttree.cluster.payload import Payload as Parcel

__all__ = ["Parcel"]
