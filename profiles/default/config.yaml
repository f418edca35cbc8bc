# Applies to every run, beside any `--profile`.
nolock: true  # the workflow holds a lock of its own, which a killed run does not leave behind
rerun-incomplete: true
show-failed-logs: true
