#!/bin/sh
# Prints running, success or failed for one job, so that a cancelled job is noticed.
case $(squeue --noheader --states=all --jobs="${1%%;*}" --format=%T 2>/dev/null) in
    COMPLETED) echo success ;;
    PENDING | CONFIGURING | RUNNING | COMPLETING | SUSPENDED | REQUEUED) echo running ;;
    *) echo failed ;;
esac
