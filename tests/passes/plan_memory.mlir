// RUN: plait-opt --fuse --plan-memory %s | FileCheck %s

!square = !plait.tensor<[n, 64], f32>
!weights = !plait.tensor<[64, 64], f32>

// A chain needs two slots, and its last result needs none.
// CHECK-LABEL: @chain
// CHECK-SAME: plait.arena = #plait.expr<512*n>
// CHECK: plait.offsets = #plait.shape<[0]>
// CHECK: plait.offsets = #plait.shape<[256*n]>
// CHECK: plait.offsets = #plait.shape<[0]>
func.func @chain(%x: !square, %w: !weights) -> !square {
  %a = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %b = plait.matmul %a, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %c = plait.matmul %b, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %d = plait.matmul %c, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  return %d : !square
}

// A slot is not reused while a later kernel still reads it.
// CHECK-LABEL: @skip
// CHECK-SAME: plait.arena = #plait.expr<768*n>
func.func @skip(%x: !square, %w: !weights) -> !square {
  %a = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %b = plait.matmul %a, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %c = plait.matmul %b, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %d = plait.matmul %c, %w {dtype = #plait.dtype<f32>} : (!square, !weights) -> !square
  %e = plait.add %d, %a : !square
  return %e : !square
}

!large = !plait.tensor<[1024, 64], f32>

// A large sum takes the place of an addend that dies with it, but never of what the product reads.
// CHECK-LABEL: @residual
// CHECK-SAME: plait.arena = #plait.expr<524288>
// CHECK: plait.offsets = #plait.shape<[0]>}
// CHECK: plait.offsets = #plait.shape<[262144]>}
// CHECK: plait.offsets = #plait.shape<[0]>, plait.overwrites = array<i64: 2>}
// CHECK: plait.offsets = #plait.shape<[262144]>}
func.func @residual(%x: !large, %w: !weights) -> !large {
  %a = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!large, !weights) -> !large
  %b = plait.matmul %a, %w {dtype = #plait.dtype<f32>} : (!large, !weights) -> !large
  %c = plait.matmul %b, %w {dtype = #plait.dtype<f32>} : (!large, !weights) -> !large
  %d = plait.add %c, %a : !large
  %e = plait.matmul %d, %w {dtype = #plait.dtype<f32>} : (!large, !weights) -> !large
  %f = plait.add %e, %d : !large
  %g = plait.matmul %f, %w {dtype = #plait.dtype<f32>} : (!large, !weights) -> !large
  return %g : !large
}
