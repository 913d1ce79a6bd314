"""Tables I to IV and Figure 7 of the paper, for every subject of a dataset with an official split."""

from eidbench.paper_tables.run import run_tables

__all__ = ["run_tables"]
