from pycnn.tasks.base import count_classes as count_classes  # MOVED
