"""`run_stage.py SCRIPT LOG` is the command of every rule.

It lies beside the library, so a checkout's rules use the checkout's library whatever is installed.
"""

import runpy
import sys
from pathlib import Path

from bertgrams.workflow.job import run

run(lambda job: runpy.run_path(sys.argv[1])["main"](job), Path(sys.argv[2]))
