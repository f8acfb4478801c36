HELP = "run the workflow here; takes Snakemake's options"


def main(options: list[str]) -> None:
    from gresbench.snake import launch

    launch.run(options)
