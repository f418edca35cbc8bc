"""The one exception that is shown to users without a traceback."""


class BertgramsError(ValueError):
    """A fault in the input, the settings or a stored file. The message names the cause."""
