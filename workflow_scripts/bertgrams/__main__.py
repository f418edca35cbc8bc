"""`python -m bertgrams` is the `bertgrams` command."""

import sys

from bertgrams.cli.main import main

sys.exit(main())
