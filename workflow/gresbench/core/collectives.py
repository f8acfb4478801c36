"""How the traffic of a collective is counted."""


def all_reduce_bus_bytes(message_bytes: int, devices: int) -> float:
    """As nccl-tests counts them, so that bus bandwidths can be compared across device counts."""
    return message_bytes * 2 * (devices - 1) / devices
