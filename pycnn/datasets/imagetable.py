from pycnn.datasets.finding.labelling import Row as Row  # MOVED
