"""Whole nets: written as text, kept in files, and reused.

layerlist.py   reads the net that `--net` names, such as "Conv(8, 5), ReLU"
usercode.py    runs a student's own Python file, for FILE.py:NAME
sizing.py      refuses a huge net before it takes any memory
modelfile.py   `save` and `load`
export.py      writes a net as an ONNX file
pretrained.py  ResNet-18, with published weights
transfer.py    transfer learning: a trained net's hidden layers under a new output layer
unet.py        a U-Net whose encoder is a trained classifier
"""
