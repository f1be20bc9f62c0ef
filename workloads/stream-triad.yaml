# STREAM's triad by DMA.
dims: {elements: 8388608}
stream: {kernel: triad, elements: elements, mapping: dma}
