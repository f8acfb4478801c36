"""What a cluster has, what gresbench asks of it, and what it checks that it got."""
