# An even sample of the swDNN paper's sweep, with its two plans: B = 128 and a 64 x 64 output.
workloads: [swdnn-image, swdnn-batch]
dims: {size: 66}
together:
  - {dims: {Ni: 64, No: 192}}
  - {dims: {Ni: 96, No: 128}}
  - {dims: {Ni: 160, No: 160}}
  - {dims: {Ni: 160, No: 256}}
  - {dims: {Ni: 160, No: 352}}
  - {dims: {Ni: 256, No: 160}}
  - {dims: {Ni: 256, No: 256}}
  - {dims: {Ni: 256, No: 352}}
  - {dims: {Ni: 352, No: 160}}
  - {dims: {Ni: 352, No: 256}}
  - {dims: {Ni: 352, No: 352}}
