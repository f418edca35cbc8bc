"""From files to seeded splits of tokenised sentences."""
