"""The paper's tables and figures, the frontier and the report."""
