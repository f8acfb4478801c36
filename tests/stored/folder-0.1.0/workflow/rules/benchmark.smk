# A job of the stored plan -> records under results/<run>/records/.


rule measure_here:
    input:
        data=wiring.data,
    output:
        touch("results/{run}/.work/{plan}/here/{target}/{job}.done"),
    log:
        "results/{run}/logs/{plan}/{target}/{job}.log",
    priority: wiring.priority
    localrule: True
    conda:
        wiring.environment
    threads: 1_000_000  # Snakemake lowers this to all of its cores, so nothing runs beside the job
    params:
        python=sys.executable,
    shell:
        """
        {params.python:q} -m gresbench.measure \
            results/{wildcards.run:q} \
            {wildcards.plan:q} \
            {wildcards.target:q} \
            {wildcards.job:q} \
            >{log:q} 2>&1
        """


use rule measure_here as measure_on_slurm with:
    output:
        touch("results/{run}/.work/{plan}/slurm/{target}/{job}.done"),
    localrule: False
    threads: 1
    resources:
        nodes=wiring.measuring("nodes"),
        mpi=wiring.measuring("mpi"),
        tasks=wiring.measuring("tasks"),
        tasks_per_gpu=wiring.measuring("tasks_per_gpu"),
        gres=wiring.measuring("gres"),
        cpus_per_task=wiring.measuring("cpus_per_task"),
        mem_mb=wiring.measuring("mem_mb"),
        runtime=wiring.measuring("runtime"),
        slurm_partition=wiring.measuring("slurm_partition"),
        slurm_account=wiring.measuring("slurm_account"),
        qos=wiring.measuring("qos"),
        constraint=wiring.measuring("constraint"),
        slurm_extra=wiring.measuring("slurm_extra"),
