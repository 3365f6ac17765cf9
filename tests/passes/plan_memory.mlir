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
