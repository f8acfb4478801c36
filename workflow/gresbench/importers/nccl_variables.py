"""The variables of NCCL that change a figure, of nccl-tests or of any other tool."""

# With the default, where it is the same in all releases and on all machines.
DEFAULTS = {
    **{f"NCCL_{name}_DISABLE": "0" for name in ("P2P", "SHM", "IB", "PXN")},
    **{
        f"NCCL_{name}": ""
        for name in (
            *("ALGO", "PROTO", "NET", "P2P_LEVEL", "NET_GDR_LEVEL", "NET_GDR_READ", "CROSS_NIC"),
            *("NVLS_ENABLE", "COLLNET_ENABLE", "MNNVL_ENABLE", "BUFFSIZE", "NTHREADS"),
            *("MIN_NCHANNELS", "MAX_NCHANNELS", "MIN_NRINGS", "MAX_NRINGS", "MIN_CTAS", "MAX_CTAS"),
            *("IB_QPS_PER_CONNECTION", "IB_SPLIT_DATA_ON_QPS", "IB_PCI_RELAXED_ORDERING"),
            *("IB_ADAPTIVE_ROUTING", "SOCKET_NTHREADS", "NSOCKS_PERTHREAD", "P2P_NET_CHUNKSIZE"),
        )
    },
}
# These choose the adapters. Like the host, they say where a test ran, and not what it was.
ADAPTERS = ("NCCL_IB_HCA", "NCCL_SOCKET_IFNAME")
