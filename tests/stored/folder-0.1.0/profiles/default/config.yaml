# Snakemake applies this profile by itself, with any executor.

# A failed job stops neither the others nor the report.
keep-going: true
# The records say what is left to do, not changes to code or parameters.
rerun-triggers: [mtime]
# Rebuild tables that a kill interrupted.
rerun-incomplete: true
# gresbench locks each run itself, in a way that a kill cannot leave behind.
nolock: true
# It takes jobs by priority, which interleaves the repeats, and needs no solver.
scheduler: greedy
