from pycnn.tasks.classification import Classes as Classes  # MOVED
from pycnn.tasks.classification import as_probabilities as as_probabilities  # MOVED
