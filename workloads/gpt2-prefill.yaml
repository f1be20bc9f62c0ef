# One block of GPT-2 (124M) on a prompt of 512 tokens, with a causal mask.
dims: {batch: 1, seq: 512}
inputs: {x: [batch, seq, 768]}
weights:
  norm1.scale: [768]
  norm1.bias: [768]
  qkv.weight: [768, 2304]
  qkv.bias: [2304]
  project.weight: [768, 768]
  project.bias: [768]
  norm2.scale: [768]
  norm2.bias: [768]
  up.weight: [768, 3072]
  up.bias: [3072]
  down.weight: [3072, 768]
  down.bias: [768]
ops:
  - {op: LayerNormalization, inputs: [x, norm1.scale, norm1.bias], output: norm1}
  - {op: MatMul, inputs: [norm1, qkv.weight], output: qkv}
  - {op: Add, inputs: [qkv, qkv.bias], output: qkv.biased}
  - {op: Split, inputs: [qkv.biased], outputs: [q, k, v], axis: 2}
  - {op: Reshape, inputs: [q], output: q.split, shape: [0, 0, 12, 64]}
  - {op: Reshape, inputs: [k], output: k.split, shape: [0, 0, 12, 64]}
  - {op: Reshape, inputs: [v], output: v.split, shape: [0, 0, 12, 64]}
  - {op: Transpose, inputs: [q.split], output: q.heads, perm: [0, 2, 1, 3]}
  - {op: Transpose, inputs: [k.split], output: k.heads, perm: [0, 2, 3, 1]}
  - {op: Transpose, inputs: [v.split], output: v.heads, perm: [0, 2, 1, 3]}
  - {op: MatMul, inputs: [q.heads, k.heads], output: scores}
  - {op: Mul, inputs: [scores, 0.125], output: scaled}
  - {op: ConstantOfShape, output: penalty, shape: [seq, seq], value: -10000}
  - {op: Trilu, inputs: [penalty], output: mask, k: 1}
  - {op: Add, inputs: [scaled, mask], output: masked}
  - {op: Softmax, inputs: [masked], output: shares}
  - {op: MatMul, inputs: [shares, v.heads], output: context}
  - {op: Transpose, inputs: [context], output: tokens, perm: [0, 2, 1, 3]}
  - {op: Reshape, inputs: [tokens], output: joined, shape: [0, 0, 768]}
  - {op: MatMul, inputs: [joined, project.weight], output: project}
  - {op: Add, inputs: [project, project.bias], output: project.biased}
  - {op: Add, inputs: [project.biased, x], output: residual}
  - {op: LayerNormalization, inputs: [residual, norm2.scale, norm2.bias], output: norm2}
  - {op: MatMul, inputs: [norm2, up.weight], output: up}
  - {op: Add, inputs: [up, up.bias], output: up.biased}
  - {op: Gelu, inputs: [up.biased], output: gelu, approximate: tanh}
  - {op: MatMul, inputs: [gelu, down.weight], output: down}
  - {op: Add, inputs: [down, down.bias], output: down.biased}
  - {op: Add, inputs: [down.biased, residual], output: y}
