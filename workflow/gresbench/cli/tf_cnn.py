HELP = "one benchmark, with tf_cnn_benchmarks' flags and log"


def main(flags: list[str]) -> None:
    from gresbench.compat.tfcnn import command

    command.main(flags)
