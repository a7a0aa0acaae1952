from pycnn.layers.chain import ContractError as ContractError  # MOVED
from pycnn.layers.chain import checked_forward as checked_forward  # MOVED
from pycnn.layers.chain import learns as learns  # MOVED
from pycnn.layers.chain import past_the_first as past_the_first  # MOVED
from pycnn.layers.nesting import as_layers as as_layers  # MOVED
