from pycnn.datasets.finding.labelling import Labelling as Candidate  # MOVED  # noqa: F401
