"""The interfaces of the tools that gresbench replaces."""
