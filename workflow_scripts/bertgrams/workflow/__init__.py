"""What the rules and their scripts share. Nothing here imports Snakemake."""
