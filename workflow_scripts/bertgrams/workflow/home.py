"""Where another workflow finds ours, to import it as a module."""

from bertgrams.shipped import workflow_root

__all__ = ["workflow_root"]
