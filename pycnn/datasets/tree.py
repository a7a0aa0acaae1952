from pycnn.datasets.listing import RUN_FILES as RUN_FILES  # MOVED
from pycnn.datasets.listing import AnyFile as AnyFile  # MOVED
from pycnn.datasets.listing import File as File  # MOVED
from pycnn.datasets.listing import Folder as Folder  # MOVED
from pycnn.datasets.listing import expanded as expanded  # MOVED
from pycnn.datasets.listing import folder_of as folder_of  # MOVED
from pycnn.datasets.listing import images_in as images_in  # MOVED
from pycnn.datasets.listing import in_order as in_order  # MOVED
